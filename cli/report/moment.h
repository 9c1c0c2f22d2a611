/* moment.h: one arena between two calls: what its held bytes are, its largest blocks and labels, and its map.
 *
 * Invariant: live + rounding + fragmented + cached == held. Nothing is pending, since a replay queues no work. */
#pragma once

#include <jansson.h>

#include "cli/report/owners.h"
#include "cli/report/survey.h"

/* How much a moment may put on the page. */
typedef struct {
    size_t rows;     /* Of each table. */
    size_t segments; /* Smaller ones are summed. */
    size_t cells;    /* With more blocks than this, neighbours merge into at most twice as many runs. */
} moment_detail;

typedef struct {
    uint64_t live_bytes;
    uint64_t rounding_bytes;
    uint64_t fragmented_bytes;
    uint64_t held_bytes;
    uint64_t live_blocks;
    uint64_t driver_frees;       /* So far. */
    uint64_t moved_bytes;        /* Likewise. */
    uint64_t largest_hole_bytes; /* Within segments that hold live blocks. */
    bool maps_pages;             /* growth=vmm. Each stretch of pages with live blocks then counts as a segment. */
    json_t *json;                /* The caller's. NULL for a moment that was not taken. */
} moment;

/* The arena after the survey's latest call. */
moment moment_take(survey *from, const ownership *who, size_t arena, moment_detail detail);
