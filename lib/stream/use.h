/* use.h: a block's list of work on other lanes that must finish before it is reused. The block's owner guards it. */
#pragma once

#include "lib/heap/block.h"
#include "lib/stream/lane.h"

typedef struct weir_use {
    weir_moment moment;
    struct weir_use *next;
} weir_use;

/* Keeps one entry for each lane. False if the host is out of memory. */
bool weir_use_add(weir_block *block, weir_moment moment);

/* Drops the uses that have passed, and those on `ordered.lane` up to `ordered.epoch`. That lane may be NULL. */
void weir_uses_prune(weir_block *block, weir_moment ordered);

void weir_uses_drop(weir_block *block);
void weir_use_pool_clear(void);
