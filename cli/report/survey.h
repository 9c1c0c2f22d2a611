/* survey.h: replays a trace one call at a time, and keeps each arena's figures and the live blocks.
 *
 * It holds the process's one player from survey_open to survey_close. */
#pragma once

#include "cli/replay/player.h"

#define NO_CALL SIZE_MAX

typedef struct {
    uint64_t live_bytes;
    uint64_t held_bytes;
    uint64_t peak_live_bytes;
    uint64_t peak_held_bytes;
    uint64_t allocations;
    uint64_t frees;
    uint64_t failures;
    uint64_t driver_allocations;
    /* The first call of each kind, or NO_CALL. */
    size_t peak_live_call;
    size_t peak_held_call;
    size_t failure_call;
} arena_figures;

typedef struct {
    uint64_t bytes; /* 0 if the slot has no live block. */
    size_t call;    /* That of its allocation. */
    uint16_t arena;
} surveyed_block;

typedef struct {
    const trace *played;
    player *player;
    arena_figures *arenas;
    surveyed_block *blocks; /* By slot. */
    size_t done;            /* How many calls it has made. */
    size_t recorded_failures;
    size_t replay_failures;
    size_t most_failures;  /* The replay ends after this many of its own. */
    bool retries_failures; /* The caller may set this: a recorded failure then counts only if it fails again. */
    weir_status status;    /* Not WEIR_OK after an error other than a request that does not fit. */
} survey;

/* On failure there is nothing to close, and weir_last_error says why. */
weir_status survey_open(survey *self, const trace *played, const char *conf);

/* Makes the next call. False, with no call made, once the replay has ended. */
bool survey_step(survey *self);

/* Reads again what an arena holds. A call on one arena can take idle segments from the others. */
void survey_refresh(survey *self, size_t arena);

void survey_close(survey *self);
