#include <stdio.h>

#include "cli/command.h"

static int refuse(const command_arguments *arguments)
{
    (void)arguments;
    fputs("weir: this command is not built yet\n", stderr);
    return EXIT_FAILED;
}

const subcommand convert_command = {.name = "convert", .run = refuse, .flags = "", .usage = "weir convert", .help = ""};
