#include "cli/command.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "lib/base/utf8.h"
#include "lib/config/sources.h"
#include "lib/config/value.h"

enum {
    JSON_DIGITS = 6,
    MOST_MESSAGE_BYTES = 16 << 10
};

void command_say(const char *format, ...)
{
    char line[MOST_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    weir_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    progress_clear();
    fprintf(stderr, "weir: %s\n", line);
}

static _Noreturn void fail_no_memory(void)
{
    command_say("the host is out of memory");
    exit(EXIT_FAILED);
}

int command_fail(weir_status status)
{
    command_say("%s", weir_last_error());
    return status == WEIR_ERR_CONFIG ? EXIT_BAD_INPUT : EXIT_FAILED;
}

void command_print_json(json_t *value)
{
    if (!value)
        fail_no_memory();
    json_dumpf(value, stdout, JSON_REAL_PRECISION(JSON_DIGITS));
    putchar('\n');
    json_decref(value);
}

json_t *command_json_text(const char *bytes)
{
    char *copy = command_join(bytes, "", NULL);
    weir_utf8_mend(copy);
    json_t *text = json_string(copy);
    free(copy);
    return text;
}

json_t *number_value(uint64_t number)
{
    return json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number);
}

char *command_join(const char *first, const char *separator, const char *second)
{
    char *joined;
    bool both = first && *first && second && *second;
    if (asprintf(&joined, "%s%s%s", first ? first : "", both ? separator : "", second ? second : "") < 0)
        fail_no_memory();
    return joined;
}

void command_join_variable(const char *variable, const char *first, const char *separator, const char *second)
{
    char *joined = command_join(first, separator, second);
    if (*joined && setenv(variable, joined, 1) != 0)
        fail_no_memory();
    free(joined);
}

void command_suggest_options(const char *settings)
{
    command_join_variable("WEIR_CONF", settings, ",", getenv("WEIR_CONF"));
}

bool command_can_suggest(const char *settings)
{
    weir_settings read = {0};
    weir_status status = weir_settings_read_string(&read, settings, WEIR_FROM_ENVIRONMENT, NULL);
    if (status != WEIR_OK)
        command_say("--conf: %s", weir_last_error());
    weir_settings_release(&read);
    return status == WEIR_OK;
}

void command_force_options(const char *settings)
{
    command_join_variable("WEIR_CONF", getenv("WEIR_CONF"), ",", settings);
}

char *command_save_options(void)
{
    return command_join(getenv("WEIR_CONF"), "", NULL);
}

void command_restore_options(char *saved)
{
    unsetenv("WEIR_CONF");
    command_force_options(saved);
    free(saved);
}

bool command_read_size(const char *flag, const char *text, uint64_t least, uint64_t *bytes)
{
    weir_value_type type = {.number = WEIR_NUMBER_BYTES, .least = least, .most = WEIR_MAX_BYTES};
    *bytes = 0;
    if (weir_value_parse(&type, text, bytes))
        return true;
    command_say("%s takes a size%s, such as 16GiB, not '%.80s'", flag, least == DRIVER_PAGE ? " of at least 2MiB" : "",
                text);
    return false;
}

bool command_read_capacity(const char *text, uint64_t *bytes)
{
    bool read = command_read_size("--capacity", text, DRIVER_PAGE, bytes);
    *bytes = *bytes / DRIVER_PAGE * DRIVER_PAGE;
    return read;
}

bool command_has_call(const command_arguments *arguments, size_t call_count)
{
    if (arguments->at > call_count)
        command_say("--at names call %zu, but the trace has %zu", arguments->at, call_count);
    return arguments->at <= call_count;
}

size_text describe_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_text out;
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1023.95; unit++)
        amount /= 1024;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit == 0 ? 0 : 1, amount, units[unit]);
    return out;
}
