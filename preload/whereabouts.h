/* whereabouts.h: what an address is to the caller of a query. */
#pragma once

#include "preload/call.h"

typedef enum {
    PRELOAD_DRIVERS, /* The driver's own answer is right. */
    PRELOAD_IN_BLOCK,
    PRELOAD_IN_PEERS_BLOCK,
    PRELOAD_FREED /* The driver knows the address, but would not without weir. */
} preload_standing;

typedef struct {
    preload_standing standing;
    preload_range block;
    weir_pointer_attributes segment; /* Its owner is NULL unless it is weir's. */
} preload_whereabouts;

/* Of the address in one of the call's words. */
preload_whereabouts preload_whereabouts_of(const preload_call *call, size_t word);
