#include "cli/command.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    JSON_DIGITS = 6
};

static _Noreturn void fail_no_memory(void)
{
    fputs("weir: the host is out of memory\n", stderr);
    exit(EXIT_FAILED);
}

int command_fail(weir_status status)
{
    fprintf(stderr, "weir: %s\n", weir_last_error());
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
    json_t *text = json_string(bytes);
    char *copy = text ? NULL : strdup(bytes);
    for (char *letter = copy; letter && *letter; letter++)
        *letter = (char)(*letter & 0x80 ? '?' : *letter);
    text = text ? text : json_string(copy);
    free(copy);
    return text;
}

void command_join_variable(const char *variable, const char *first, const char *separator, const char *second)
{
    char *joined;
    bool both = first && *first && second && *second;
    if (asprintf(&joined, "%s%s%s", first ? first : "", both ? separator : "", second ? second : "") < 0 ||
        (*joined && setenv(variable, joined, 1) != 0))
        fail_no_memory();
    free(joined);
}

void command_suggest_options(const char *settings)
{
    command_join_variable("WEIR_CONF", settings, ",", getenv("WEIR_CONF"));
}

void command_force_options(const char *settings)
{
    command_join_variable("WEIR_CONF", getenv("WEIR_CONF"), ",", settings);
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
