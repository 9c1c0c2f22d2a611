/* info.c: `weir info`. */
#include <stdio.h>

#include "cli/command.h"

static weir_status print_devices(void)
{
    const char *backend;
    int count = 0;
    weir_status status = weir_backend_name(&backend);
    if (status == WEIR_ERR_STATE) { /* init=none */
        puts("backend: none");
        return WEIR_OK;
    }
    if (status == WEIR_OK) {
        printf("backend: %s\n", backend);
        status = weir_device_count(&count);
    }
    for (int device = 0; status == WEIR_OK && device < count; device++) {
        weir_device_attributes attributes = {.struct_size = sizeof attributes};
        status = weir_device_info(device, &attributes);
        if (status == WEIR_OK)
            printf("device %d: %s, %zu MiB\n", device, attributes.name, attributes.total_bytes >> 20);
    }
    return status;
}

static weir_status print_host_allocator(void)
{
    const char *name;
    weir_status status = weir_host_allocator_name(&name);
    if (status == WEIR_OK)
        printf("host allocator: %s\n", name);
    return status;
}

static weir_status print_options(void)
{
    weir_status status = WEIR_OK;
    puts("options:");
    for (size_t index = 0; status == WEIR_OK && weir_option_name(index); index++) {
        char value[64];
        status = weir_option_get(weir_option_name(index), value, sizeof value);
        if (status == WEIR_OK)
            printf("  %s=%s\n", weir_option_name(index), value);
    }
    return status;
}

static int show_info(const command_arguments *arguments)
{
    weir_status status = weir_init(arguments->conf);
    if (status == WEIR_OK)
        status = print_devices();
    if (status == WEIR_OK)
        status = print_host_allocator();
    if (status == WEIR_OK)
        status = print_options();
    int exit_status = status == WEIR_OK ? 0 : command_fail(status);
    weir_shutdown();
    return exit_status;
}

const subcommand info_command = {
    .name = "info",
    .run = show_info,
    .flags = " conf ",
    .usage = "weir info [--conf STRING]",
    .help = "Shows the backend, its devices and the options in force.\n\n" CONF_HELP,
};
