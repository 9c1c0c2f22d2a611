#include "lib/config/sources.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/status.h"

enum {
    MAX_SETTING = 1024,
    MAX_SECTION = 96
};

static const char BLANKS[] = " \t\r\n";

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static char *unquote(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || (text[0] != '"' && text[0] != '\'') || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return trim(text + 1);
}

/* `prefix` is empty, or a section's name and a dot. A blank setting is allowed. */
static weir_status apply_setting(const char *prefix, char *setting, weir_setter *set, void *target)
{
    setting = trim(setting);
    if (*setting == '\0')
        return WEIR_OK;
    const char *value = "";
    char *equals = strchr(setting, '=');
    if (equals == setting)
        return weir_fail(WEIR_ERR_CONFIG, "the setting '%.80s' has no name; write name=value", setting);
    if (equals) {
        *equals = '\0';
        value = unquote(trim(equals + 1));
    }
    char name[MAX_SECTION + MAX_SETTING];
    snprintf(name, sizeof name, "%s%s", prefix, trim(setting));
    return set(target, name, value);
}

weir_status weir_settings_apply(const char *text, weir_setter *set, void *target)
{
    while (text && *text) {
        char setting[MAX_SETTING];
        size_t length = strcspn(text, ",");
        if (length >= sizeof setting)
            return weir_fail(WEIR_ERR_CONFIG, "the setting '%.40s...' is longer than %d bytes", text, MAX_SETTING - 1);
        memcpy(setting, text, length);
        setting[length] = '\0';
        WEIR_TRY(apply_setting("", setting, set, target));
        text += length + (text[length] == ',');
    }
    return WEIR_OK;
}

static weir_status apply_line(char *line, char prefix[MAX_SECTION], weir_config *config)
{
    line[strcspn(line, "#;")] = '\0';
    line = trim(line);
    if (*line != '[')
        return apply_setting(prefix, line, weir_config_set, config);
    char *last = line + strlen(line) - 1;
    if (*last != ']' || last - line >= MAX_SECTION - 1)
        return weir_fail(WEIR_ERR_CONFIG, "'%.80s' is not a section; write one as [device]", line);
    *last = '\0';
    snprintf(prefix, MAX_SECTION, "%s.", trim(line + 1));
    return WEIR_OK;
}

static weir_status read_line(FILE *file, char line[MAX_SETTING])
{
    size_t length = 0;
    for (int c = getc(file); c != EOF && c != '\n'; c = getc(file)) {
        if (c == '\r') { /* It ends the line, with or without a line feed. */
            c = getc(file);
            if (c != '\n')
                ungetc(c, file);
            break;
        }
        if (c == '\0')
            return weir_fail(WEIR_ERR_CONFIG, "the line holds a zero byte; save the file as UTF-8, not UTF-16");
        if (length == MAX_SETTING - 1)
            return weir_fail(WEIR_ERR_CONFIG, "the line is longer than %d bytes", MAX_SETTING - 1);
        line[length++] = (char)c;
        line[length] = '\0';
    }
    if (ferror(file))
        return weir_fail(WEIR_ERR_CONFIG, "cannot read it: %s", strerror(errno));
    return WEIR_OK;
}

static weir_status apply_file(const char *path, weir_config *config)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    FILE *file = fopen(path, "re");
    if (!file)
        return weir_fail(WEIR_ERR_CONFIG, "cannot open '%.300s', which WEIR_CONF_FILE names: %s", path,
                         strerror(errno));
    char prefix[MAX_SECTION] = "";
    weir_status status = WEIR_OK;
    for (unsigned number = 1; status == WEIR_OK && !feof(file); number++) {
        char line[MAX_SETTING] = "";
        status = read_line(file, line);
        size_t skipped = strncmp(line, byte_order_mark, 3) == 0 ? 3 : 0;
        if (status == WEIR_OK)
            status = apply_line(line + skipped, prefix, config);
        if (status != WEIR_OK)
            weir_prefix_error("%s:%u", path, number);
    }
    fclose(file);
    return status;
}

weir_status weir_config_begin(weir_config *config)
{
    weir_config_defaults(config);
    const char *path = getenv("WEIR_CONF_FILE");
    return path && *path ? apply_file(path, config) : WEIR_OK;
}

weir_status weir_config_finish(weir_config *config)
{
    weir_status status = weir_settings_apply(getenv("WEIR_CONF"), weir_config_set, config);
    if (status != WEIR_OK) {
        weir_prefix_error("WEIR_CONF");
        return status;
    }
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        WEIR_TRY(weir_arena_config_check(&config->kinds[kind], kind, weir_kind_name(kind)));
    return WEIR_OK;
}
