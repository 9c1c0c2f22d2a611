/* pass.h: plays a whole trace once, times it, and checks every block. */
#pragma once

#include "cli/replay/crew.h"

typedef struct {
    size_t calls;       /* Those that were made, with the frees of what was left. */
    size_t left_blocks; /* Live at the end of the trace. */
    double nanoseconds;
} pass_outcome;

/* `helpers` is NULL for one thread. `number` counts from 1. False after a message. */
bool pass_play(stretch *shared, crew *helpers, size_t number, pass_outcome *outcome);
