/* command.h: what the subcommands share. Each returns the process's exit status. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "weir/weir.h"

enum {
    EXIT_FAILED = 1,   /* The work could not be done: out of memory, a driver's failure, an overlap. */
    EXIT_BAD_INPUT = 2 /* The arguments, the options or a file are wrong. */
};

typedef struct {
    const char *conf;
    const char *only;
    const char *trace;
    size_t passes;
    bool json;
    char **files; /* Or a program and its arguments. */
    size_t file_count;
} command_arguments;

int command_run(const command_arguments *arguments);
int command_info(const command_arguments *arguments);
int command_replay(const command_arguments *arguments);
int command_bench(const command_arguments *arguments);

/* Prints weir's last error, and returns the exit status that fits. */
int command_report(weir_status status);
