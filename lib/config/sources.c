#include "lib/config/sources.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/base/status.h"

enum {
    MAX_SETTING = 1024
};

static const char BLANKS[] = " \t\r\n";

/* Where the settings that are being read come from. */
typedef struct {
    weir_settings *settings;
    weir_source source;
    unsigned line;
    const char *arena;
    char section[MAX_SETTING]; /* Empty, or a name and a dot. */
} reader;

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool is_quote(char letter)
{
    return letter == '"' || letter == '\'';
}

/* The length of the quoted text at the start, or 0 if there is none. Inside it, a doubled quote stands for one. */
static size_t quoted_length(const char *text)
{
    for (size_t at = 1; is_quote(*text) && text[at]; at++) {
        if (text[at] == *text && text[++at] != *text)
            return at;
    }
    return 0;
}

/* As strcspn, but it passes over a quoted value. */
static size_t span_until(const char *text, const char *stops)
{
    size_t length = strcspn(text, stops);
    const char *equals = memchr(text, '=', length);
    if (!equals)
        return length;
    const char *rest = equals + 1 + strspn(equals + 1, BLANKS);
    rest += quoted_length(rest);
    return (size_t)(rest - text) + strcspn(rest, stops);
}

static char *unquote(char *text)
{
    text = trim(text);
    size_t length = strlen(text);
    char quote = *text;
    if (length == 0 || quoted_length(text) != length)
        return text;
    char *end = text;
    for (size_t at = 1; at < length - 1; at += text[at] == quote ? 2 : 1)
        *end++ = text[at];
    *end = '\0';
    return trim(text);
}

/* "device 1", "device . 1" and 'arena."x"' are all written with one dot and no quotes. */
static void append_name(char *name, const char *typed)
{
    static const char between_parts[] = " \t.\"'";
    char *end = name + strlen(name);
    for (typed += strspn(typed, between_parts); *typed;) {
        size_t length = strcspn(typed, between_parts);
        end = mempcpy(end, typed, length);
        typed += length + strspn(typed + length, between_parts);
        if (*typed)
            *end++ = '.';
    }
    *end = '\0';
}

static weir_status read_key(const reader *from, const char *typed, weir_key *key)
{
    char name[2 * MAX_SETTING];
    size_t prefix = strlen(from->section);
    memcpy(name, from->section, prefix + 1);
    append_name(name, typed);
    if (name[prefix] == '\0')
        return weir_fail(WEIR_ERR_CONFIG, "a setting has no name before its '='");
    if (from->arena)
        return weir_key_parse_in(from->arena, name, key);
    if (weir_key_parse(name, key) == WEIR_OK)
        return WEIR_OK;
    if (prefix > 0 && weir_key_parse(name + prefix, key) == WEIR_OK)
        return weir_fail(WEIR_ERR_CONFIG, "option '%s' does not belong in [%.*s]; put it before the first section",
                         weir_key_format(key).text, (int)weir_min(prefix - 1, 80), name);
    return weir_key_parse(name, key);
}

/* A file's name may hold a comment's sign, so there a comment begins only after a blank. */
static void cut_comment(char *value, bool names_file)
{
    value += strspn(value, BLANKS);
    char *rest = value + quoted_length(value);
    for (char *sign = strpbrk(rest, "#;"); sign; sign = strpbrk(sign + 1, "#;")) {
        if (!names_file || sign == rest || strchr(BLANKS, sign[-1])) {
            *sign = '\0';
            return;
        }
    }
}

/* A blank setting is allowed. */
static weir_status read_setting(const reader *from, char *setting)
{
    weir_key key;
    if (*trim(setting) == '\0')
        return WEIR_OK;
    char *value = strchrnul(setting, '=');
    if (*value)
        *value++ = '\0';
    WEIR_TRY(read_key(from, trim(setting), &key));
    if (from->source == WEIR_FROM_FILE)
        cut_comment(value, key.option->names_file);
    value = trim(value);
    /* Otherwise a wrong separator would make the next setting part of the name. */
    if (key.option->names_file && quoted_length(value) != strlen(value) && (is_quote(*value) || strpbrk(value, "=\n")))
        return weir_fail(WEIR_ERR_CONFIG,
                         "option '%s' cannot be '%.80s'; put commas between settings, and quotes around the "
                         "whole of such a name",
                         key.option->name, value);
    return weir_settings_add(from->settings, &key, unquote(value), from->source, from->line);
}

weir_status weir_settings_read_string(weir_settings *settings, const char *text, weir_source source, const char *arena)
{
    reader from = {.settings = settings, .source = source, .arena = arena};
    while (text && *text) {
        char setting[MAX_SETTING];
        size_t length = span_until(text, ",");
        if (length >= sizeof setting)
            return weir_fail(WEIR_ERR_CONFIG, "the setting '%.40s...' is longer than %d bytes", text, MAX_SETTING - 1);
        memcpy(setting, text, length);
        setting[length] = '\0';
        WEIR_TRY(read_setting(&from, setting));
        text += length + (text[length] == ',');
    }
    return WEIR_OK;
}

static weir_status read_section(reader *from, char *line)
{
    char *last = line + strlen(line) - 1;
    if (*last != ']')
        return weir_fail(WEIR_ERR_CONFIG, "'%.80s' is not a section; write one as [device]", line);
    *last = '\0';
    from->section[0] = '\0';
    append_name(from->section, line + 1);
    if (from->section[0] == '\0' || strcasecmp(from->section, "weir") == 0)
        from->section[0] = '\0';
    else
        memcpy(from->section + strlen(from->section), ".", 2);
    return WEIR_OK;
}

/* Text pasted from a web page can have no-break spaces. Those after a quote may be part of a file's name. */
static void soften_spaces(char *line)
{
    for (; *line && !is_quote(*line); line++) {
        if (line[0] == '\xC2' && line[1] == '\xA0')
            line[0] = line[1] = ' ';
    }
}

static weir_status read_statement(reader *from, char *line)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    soften_spaces(line);
    line = trim(strncmp(line, byte_order_mark, 3) == 0 ? line + 3 : line);
    size_t head = strcspn(line, *line == '[' ? "#;" : "#;=");
    if (line[head] != '=')
        line[head] = '\0';
    return *line == '[' ? read_section(from, trim(line)) : read_setting(from, line);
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

weir_status weir_settings_read_file(weir_settings *settings, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return weir_fail(WEIR_ERR_CONFIG, "cannot open '%.300s', which WEIR_CONF_FILE names: %s", path,
                         strerror(errno));
    reader from = {.settings = settings, .source = WEIR_FROM_FILE};
    weir_status status = WEIR_OK;
    while (status == WEIR_OK && !feof(file)) {
        char line[MAX_SETTING] = "";
        from.line++;
        status = read_line(file, line);
        if (status == WEIR_OK)
            status = read_statement(&from, line);
    }
    fclose(file);
    if (status != WEIR_OK)
        weir_prefix_error("%s:%u", path, from.line);
    return status;
}
