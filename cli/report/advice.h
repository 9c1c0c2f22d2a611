/* advice.h: what to do about an arena's figures. A setting is advised only after a replay with it has done better. */
#pragma once

#include "cli/report/failure.h"

typedef struct {
    const trace *played;
    const char *conf;
    size_t replays_left;
    size_t replay_failures; /* Under `conf` alone. */
    bool replayed_all;
    bool reached_the_end; /* Of the program: the trace is whole, and no request failed. */
} adviser;

typedef struct {
    size_t index;
    arena_figures figures;
    moment peak_live;
    moment end;
    failure failure; /* Its json is NULL if there was none. */
} arena_findings;

/* A list of {"topic", "text"} that may be empty. It starts weir again, so no survey may be open. */
json_t *advise(adviser *self, const arena_findings *arena);
