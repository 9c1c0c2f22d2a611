#include <stdio.h>

#include "cli/command.h"

static int refuse(const command_arguments *arguments)
{
    (void)arguments;
    fputs("weir: this command is not built yet\n", stderr);
    return EXIT_FAILED;
}

const subcommand tune_command = {.name = "tune", .run = refuse, .flags = "", .usage = "weir tune", .help = ""};
