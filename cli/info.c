/* info.c: `weir info`. It gathers its facts as JSON, and prints either that or the same as text. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"

enum {
    LINE_WIDTH = 100
};

static const char *field(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static uint64_t number(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static weir_status gather_options(json_t *options)
{
    for (size_t index = 0; weir_option_name(index); index++) {
        weir_option_attributes option = {.struct_size = sizeof option};
        weir_status status = weir_option_info(weir_option_name(index), &option);
        if (status != WEIR_OK)
            return status;
        json_object_set_new(options, weir_option_name(index),
                            json_pack("{so so ss ss ss sb}", "value", command_json_text(option.value), "source",
                                      command_json_text(option.source), "default", option.default_value, "accepts",
                                      option.accepts, "meaning", option.meaning, "can_change", option.can_change));
    }
    return WEIR_OK;
}

static void add_shares(json_t *options)
{
    const char *name;
    json_t *entry;
    json_object_foreach(options, name, entry)
    {
        weir_option_attributes option = {.struct_size = sizeof option};
        if (weir_option_info(name, &option) == WEIR_OK && option.share_ranks > 0) {
            json_object_set_new(entry, "share_bytes", number_value(option.share_bytes));
            json_object_set_new(entry, "share_ranks", json_integer(option.share_ranks));
        }
    }
}

static weir_status gather_devices(json_t *facts)
{
    const char *backend = "none";
    int count = 0;
    weir_status status = weir_backend_name(&backend);
    if (status == WEIR_OK)
        status = weir_device_count(&count);
    else if (status == WEIR_ERR_STATE) /* init=none */
        status = WEIR_OK;
    json_t *devices = json_array();
    json_object_set_new(facts, "backend", json_string(backend));
    json_object_set_new(facts, "devices", devices);
    for (int device = 0; status == WEIR_OK && device < count; device++) {
        weir_device_attributes attributes = {.struct_size = sizeof attributes};
        status = weir_device_info(device, &attributes);
        json_array_append_new(devices, json_pack("{so sI}", "name", command_json_text(attributes.name), "total_bytes",
                                                 (json_int_t)attributes.total_bytes));
    }
    return status;
}

/* weir_init could start weir, and with it a trace. So `conf` goes in front of WEIR_CONF, where it has the same effect.
 */
static weir_status gather_options_under(const char *conf, json_t *options)
{
    const char *name;
    json_t *entry;
    json_t *without = json_object();
    gather_options(without);
    command_suggest_options(conf);
    weir_status status = gather_options(options);
    json_object_foreach(options, name, entry)
    {
        const char *before = field(json_object_get(without, name), "source");
        if (strcmp(field(entry, "source"), "WEIR_CONF") == 0 && (!before || strcmp(before, "WEIR_CONF") != 0))
            json_object_set_new(entry, "source", json_string("--conf"));
    }
    json_decref(without);
    return status;
}

static weir_status gather_machine(json_t *facts, json_t *options)
{
    const char *host_allocator;
    command_force_options("trace=off,report=off");
    weir_status status = weir_init(NULL);
    if (status == WEIR_OK)
        status = gather_devices(facts);
    if (status == WEIR_OK)
        status = weir_host_allocator_name(&host_allocator);
    if (status == WEIR_OK) {
        json_object_set_new(facts, "host_allocator", json_string(host_allocator));
        add_shares(options);
    }
    return status;
}

static void print_facts(const json_t *facts, json_t *options)
{
    size_t index;
    const char *name;
    json_t *entry;
    printf("backend: %s\n", field(facts, "backend"));
    json_array_foreach(json_object_get(facts, "devices"), index, entry)
        printf("device %zu: %s, %zu MiB\n", index, field(entry, "name"), (size_t)number(entry, "total_bytes") >> 20);
    printf("host allocator: %s\noptions:\n", field(facts, "host_allocator"));
    json_object_foreach(options, name, entry)
    {
        int width = printf("  %s=%s", name, field(entry, "value"));
        printf("%*s  %s", width < 40 ? 40 - width : 0, "", field(entry, "source"));
        if (number(entry, "share_ranks") > 0)
            printf(", which is %s", describe_size(number(entry, "share_bytes")).text);
        if (number(entry, "share_ranks") > 1)
            printf(" for each of %zu ranks", (size_t)number(entry, "share_ranks"));
        putchar('\n');
    }
}

static void print_wrapped(const char *text)
{
    static const char indent[] = "    ";
    while (*text) {
        size_t length = strlen(text);
        if (length > LINE_WIDTH - strlen(indent))
            length = (size_t)((const char *)memrchr(text, ' ', LINE_WIDTH - strlen(indent) + 1) - text);
        printf("%s%.*s\n", indent, (int)length, text);
        text += length + (text[length] == ' ');
    }
}

/* Whether it is an arena's option that every kind has, as host.limit is. preload.pooling only ends like one. */
static bool is_of_every_kind(const json_t *options, const char *name)
{
    char of_host[160];
    const char *dot = strrchr(name, '.');
    bool of_kind = false;
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        of_kind |= strncmp(name, command_kind_names[kind], strcspn(name, ".")) == 0;
    snprintf(of_host, sizeof of_host, "host%s", dot ? dot : "");
    return of_kind && json_object_get(options, of_host) != NULL;
}

static void print_reference(json_t *options)
{
    const char *name;
    json_t *entry;
    json_object_foreach(options, name, entry)
    {
        bool of_every_kind = is_of_every_kind(options, name);
        if (strchr(name, '.') != strrchr(name, '.') ||
            (of_every_kind && strncmp(name, "device.", strlen("device.")) != 0))
            continue;
        char text[1024];
        snprintf(text, sizeof text, "%s Takes %s.%s", field(entry, "meaning"), field(entry, "accepts"),
                 json_is_true(json_object_get(entry, "can_change")) ? " It can change while weir is in use." : "");
        printf("%s%s = %s\n", of_every_kind ? "KIND" : "", of_every_kind ? strchr(name, '.') : name,
               field(entry, "default"));
        print_wrapped(text);
    }
}

static int show_info(const command_arguments *arguments)
{
    if (!command_can_suggest(arguments->conf))
        return EXIT_BAD_INPUT;
    json_t *facts = json_object();
    json_t *options = json_object();
    weir_status status = gather_options_under(arguments->conf, options);
    if (status == WEIR_OK && !arguments->options)
        status = gather_machine(facts, options);
    json_object_set_new(facts, "options", options);
    if (status == WEIR_OK && arguments->json)
        command_print_json(json_incref(facts));
    else if (status == WEIR_OK && arguments->options)
        print_reference(options);
    else if (status == WEIR_OK)
        print_facts(facts, options);
    int exit_status = status == WEIR_OK ? 0 : command_fail(status);
    json_decref(facts);
    weir_shutdown();
    return exit_status;
}

const subcommand info_command = {
    .name = "info",
    .run = show_info,
    .flags = " conf options json ",
    .usage = "weir info [--conf STRING] [--options] [--json]",
    .help = "Shows the backend, its devices, and the value of each option and where it came from.\n\n" CONF_HELP
            "  --options        explains every option instead, and starts no driver\n" JSON_HELP,
};
