/* crew.h: makes a stretch's calls on several threads at once, each recorded thread's in their order.
 *
 * A call on a slot waits for the one before it on that slot. Every wait is for an earlier call of the trace, so the
 * earliest call that is left can always go on. A stretch ends before any order of its calls could take a kind's live
 * bytes more than a sixteenth above the recorded peak. */
#pragma once

#include "cli/replay/stretch.h"

enum {
    CREW_MOST_THREADS = 64 /* A trace's further threads share these in turn. */
};

typedef struct crew crew;

/* NULL after a message if the threads cannot be started. */
crew *crew_start(stretch *shared);
void crew_stop(crew *self);

size_t crew_size(const crew *self);

/* Hands out the calls of the stretch that starts at `first`, and returns its end. Stretches come in order from 0. */
size_t crew_plan(crew *self, size_t first);

/* Returns when the planned calls are done, or one has failed and all threads have stopped. */
void crew_play(crew *self);
