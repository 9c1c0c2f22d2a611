/* use.h: a block's list of work on other lanes that must finish before it is reused. The block's owner guards it. */
#pragma once

#include "lib/heap/block.h"
#include "lib/stream/ancestry.h"
#include "lib/stream/lane.h"

typedef struct weir_use {
    weir_moment moment;
    struct weir_use *next;
    /* These are for a graph's use of a block that its capture allocated: see lib/arena/strand.h. */
    uint64_t capture;
    weir_point *point;          /* After every use so far, or NULL if that is not known. */
    struct weir_strand *strand; /* That the block came from, or NULL. */
} weir_use;

/* Keeps one entry for each lane. False if the host is out of memory. */
bool weir_use_add(weir_block *block, weir_moment moment);

/* Drops the uses that have passed. */
void weir_uses_prune(weir_block *block);

/* Drops the use that `link` points to, and gives its moment. */
weir_moment weir_use_remove(weir_use **link);

void weir_uses_drop(weir_block *block);
void weir_use_pool_clear(void);
