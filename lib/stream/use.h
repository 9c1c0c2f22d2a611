/* use.h: a block's list of work on other lanes that must finish before it is reused. The block's owner guards it. */
#pragma once

#include "lib/heap/block.h"
#include "lib/stream/lane.h"

typedef struct weir_use {
    weir_moment moment;
    struct weir_use *next;
    /* These are for a graph's use of a block that its own capture allocated. */
    bool allocated_there;
    bool shared;     /* A use was declared in the capture since. */
    unsigned strand; /* 0, or 1 more than the strand that the block was taken from: see lib/arena/graph.h. */
} weir_use;

/* Keeps one entry for each lane. False if the host is out of memory. */
bool weir_use_add(weir_block *block, weir_moment moment);

/* Drops the uses that have passed, and those on `ordered.lane` up to `ordered.epoch`. That lane may be NULL. */
void weir_uses_prune(weir_block *block, weir_moment ordered);

void weir_uses_drop(weir_block *block);
void weir_use_pool_clear(void);
