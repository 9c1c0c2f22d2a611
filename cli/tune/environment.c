#include "cli/tune/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/tune/settings.h"

enum {
    MAX_VALUE = 4096
};

static bool is_unchosen_growth(const char *name)
{
    weir_option_attributes option = {.struct_size = sizeof option};
    return settings_name_is(name, "", ".growth") && weir_option_info(name, &option) == WEIR_OK &&
           strcmp(option.source, "default") == 0;
}

/* Every option in force, if WEIR_CONF is `weir_conf` and then `forced`. A growth that nobody chose is left out, since
 * only a chosen one beats the recording's. */
static weir_status read_options(const char *conf, const char *weir_conf, const char *forced, json_t *into)
{
    setenv("WEIR_CONF", weir_conf, 1);
    command_force_options(forced);
    weir_status status = weir_init(conf);
    const char *name;
    for (size_t index = 0; status == WEIR_OK && (name = weir_option_name(index)); index++) {
        char value[MAX_VALUE];
        status = weir_option_get(name, value, sizeof value);
        if (status == WEIR_OK && !is_unchosen_growth(name))
            json_object_set_new(into, settings_lower(name).text, json_string(value));
    }
    weir_shutdown();
    unsetenv("WEIR_CONF");
    return status;
}

static bool belongs_to(const char *name, const char *family)
{
    size_t length = strlen(family);
    return strncmp(name, family, length) == 0 && (name[length] == '\0' || name[length] == '.');
}

/* A file that took backend=host from a laptop to a GPU machine would keep the program off its GPU. */
static bool travels(const char *name, const json_t *value)
{
    return !belongs_to(name, "emulate") && !belongs_to(name, "trace") && !belongs_to(name, "report") &&
           !(belongs_to(name, "backend") && strcmp(json_string_value(value), "host") == 0);
}

/* init=eager would start a driver that need not be here, so each of the two options is read with the other forced. */
static weir_status read_users_options(const char *conf, const char *weir_conf, json_t *into)
{
    json_t *on_host = json_object();
    weir_status status = read_options(conf, weir_conf, "init=lazy", into);
    if (status == WEIR_OK)
        status = read_options(conf, weir_conf, "backend=host", on_host);
    json_object_set(into, "init", json_object_get(on_host, "init"));
    json_decref(on_host);
    return status;
}

/* Nothing starts weir here, so no trace is opened. */
static void read_what_stays_behind(environment *self)
{
    const char *name;
    for (size_t index = 0; (name = weir_option_name(index)); index++) {
        weir_option_attributes option = {.struct_size = sizeof option};
        if (weir_option_info(name, &option) != WEIR_OK || strcmp(option.source, "default") == 0)
            continue;
        json_t *value = json_string_nocheck(option.value);
        if (!travels(name, value) && belongs_to(name, "backend"))
            self->drops_host = true;
        else if (!travels(name, value))
            json_object_set(self->carried, name, value);
        json_decref(value);
    }
}

weir_status environment_take(const char *conf, environment *self)
{
    *self = (environment){.kept = json_object(),
                          .emulated = json_object(),
                          .carried = json_object(),
                          .file = command_join(getenv("WEIR_CONF_FILE"), "", NULL),
                          .weir_conf = command_save_options()};
    json_t *in_force = json_object();
    json_t *defaults = json_object();
    weir_status status = read_users_options(conf, self->weir_conf, in_force);
    if (status == WEIR_OK)
        read_what_stays_behind(self);
    unsetenv("WEIR_CONF_FILE");
    if (status == WEIR_OK)
        status = read_options(NULL, "", "", defaults);

    const char *name;
    json_t *value;
    json_object_foreach(in_force, name, value)
    {
        if (json_equal(value, json_object_get(defaults, name)))
            continue;
        if (travels(name, value))
            json_object_set(self->kept, name, value);
        else if (strcmp(name, "emulate.capacity") == 0)
            json_object_set(self->emulated, name, value);
    }
    json_decref(defaults);
    json_decref(in_force);
    return status;
}

void environment_release(environment *self)
{
    json_decref(self->kept);
    json_decref(self->emulated);
    json_decref(self->carried);
    free(self->file);
    free(self->weir_conf);
}

static bool has_comments(const char *path)
{
    char line[MAX_VALUE];
    bool found = false;
    FILE *file = fopen(path, "r");
    while (file && !found && fgets(line, sizeof line, file))
        found = strpbrk(line, "#;") != NULL;
    if (file)
        fclose(file);
    return found;
}

void environment_warn_of_losses(const environment *self, const char *written)
{
    struct stat old;
    struct stat new;
    if (self->drops_host)
        command_say("the new file lacks backend=host from %s, which would keep the program off its GPU", self->file);
    if (stat(self->file, &old) == 0 && stat(written, &new) == 0 && S_ISREG(old.st_mode) && is_same_file(&old, &new) &&
        has_comments(written))
        command_say("%s is written afresh, without its old comments", written);
}

void environment_warn_of_overrides(const environment *self)
{
    json_t *alone = json_object();
    json_t *overridden = json_object();
    if (read_options(NULL, "", "init=lazy,trace=off,report=off", alone) != WEIR_OK ||
        read_options(NULL, self->weir_conf, "init=lazy,trace=off,report=off", overridden) != WEIR_OK)
        command_say("WEIR_CONF conflicts with the new file, so change it first: %s", weir_last_error());

    const char *name;
    json_t *value;
    json_object_foreach(overridden, name, value)
    {
        if (travels(name, value) && !json_equal(value, json_object_get(alone, name)))
            command_say("WEIR_CONF would override the new file with %s=%s; take that out of it", name,
                        json_string_value(value));
    }
    json_decref(overridden);
    json_decref(alone);
}
