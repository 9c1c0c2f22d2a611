/* output.h: the file of `-o`. It replaces an old one only once it is whole, and never replaces an input. */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "cli/command.h"

typedef struct {
    FILE *file;
    const char *name;
    char *target; /* These two are NULL if the output is written in place, as a pipe is. */
    char *draft;
} output;

bool is_same_file(const struct stat *a, const struct stat *b);

/* Call it before long work, so that a bad name comes to light early. False after a message. */
bool output_open(output *self, const command_arguments *arguments);

/* Keeps the file only if `status` is 0. Returns the exit status. */
int output_close(output *self, int status);
