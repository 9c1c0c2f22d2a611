/* stretch.h: a run of calls that is timed as a whole, and the log from which its blocks are checked afterwards.
 *
 * A block is logged as live only after the call that gave it, and as gone before the call that takes it. So two blocks
 * that are live together in the log were so in fact, however many threads made the calls. */
#pragma once

#include <stdatomic.h>

#include "cli/replay/player.h"

enum {
    STRETCH_MOST_CALLS = 16384
};

typedef struct {
    const void *block; /* NULL if the slot's block is gone. */
    size_t call;
} stretch_entry;

typedef struct {
    const trace *played;
    player *player;
    bool concurrent;
    atomic_size_t logged;
    stretch_entry log[2 * STRETCH_MOST_CALLS];

    /* Of the first call that failed. Read the last two once no thread is making calls. */
    atomic_bool failed;
    size_t failed_call;
    char message[2048];
} stretch;

/* False if the call failed. */
bool stretch_step(stretch *self, size_t index);
