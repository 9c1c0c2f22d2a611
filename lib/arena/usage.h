/* usage.h: where an arena's memory is, as figures and as the text of an out-of-memory error.
 *
 * With no call in progress, held bytes = live + rounding + cached + pending + captured. Users see other terms: survey.h
 * divides these cached bytes, which they know as reusable, and their pending bytes include the captured ones. */
#pragma once

#include "lib/arena/arena.h"

typedef struct {
    size_t live_bytes;
    size_t reusable_bytes; /* Idle, and at least one stream may have it at once. */
    size_t pending_bytes;  /* Idle, but nobody may have it before a fence. */
    size_t captured_bytes;
    uint64_t allocations;
    uint64_t frees;
} weir_usage;

/* Caches are read in turn, so calls in progress can skew the figures. */
weir_usage weir_arena_usage(weir_arena *arena);

/* Cheaper than the whole usage, and leaves out blocks that only a recorded use holds back. */
size_t weir_arena_pending_bytes(weir_arena *arena);

/* From now on, the error advises the user of an unmodified program and not its author. */
void weir_usage_note_preload(void);

weir_status weir_arena_fail_out_of_memory(weir_arena *arena, size_t bytes);
