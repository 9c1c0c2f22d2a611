/* child.h: runs a program so that whoever started weir seems to be dealing with that program. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool started;
    int exit_status; /* If it did not start: 127 if it was not found, and otherwise 126, as in a shell. */
    int signal;      /* What killed it, or 0. */
} child_outcome;

/* Passes signals on until the program ends. They stay blocked afterwards. If weir alone is killed meanwhile, another
 * process calls `last_will`, unless that is NULL. */
child_outcome child_run(char **words, void (*last_will)(void));

/* Dies by the program's signal, or returns its exit status. */
int child_end_alike(child_outcome outcome);
