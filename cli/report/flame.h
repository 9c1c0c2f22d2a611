/* flame.h: what the page needs to draw one arena's live memory by stack, at many moments, within a bounded size.
 *
 * "texts" has each frame and label. "nodes" has a text and a caller for each stack, and "sites" a stack and a label's
 * text. Entry 0 of each is none, and site 1 stands for those that were left out. Each of "moments" is a number of
 * calls, a time, and the sites that have changed since the moment before, each with its live bytes. */
#pragma once

#include "cli/report/owners.h"

typedef struct {
    size_t shares;    /* It may take one of so many of the page's room. */
    size_t wanted[2]; /* Numbers of calls after which there must be a moment, or 0. */
} flame_detail;

/* NULL if no block of the arena has a stack or a label. The peak and the end are always among the moments. */
json_t *flame_of(const ownership *who, size_t arena, flame_detail detail);
