/* origin.h: gets and returns a segment's memory, from the driver or from the program's upstream. */
#pragma once

#include <stdatomic.h>

#include "lib/backend/backend.h"
#include "weir/segments.h"

typedef struct {
    weir_upstream upstream;  /* All zeros for the driver. A range has been cut to whole units of alignment. */
    atomic_bool range_taken; /* For good, since it goes only with its arena or its device. */
    atomic_int refusal;      /* What the upstream's allocate last returned. */
} weir_origin;

WEIR_INLINE bool weir_origin_is_driver(const weir_origin *origin)
{
    return !origin->upstream.allocate && !origin->upstream.base;
}

/* As weir_backend_allocate. After a failure, a base that is not NULL must still be released. */
weir_status weir_origin_allocate(weir_origin *origin, weir_allocation *allocation);

/* As weir_backend_release. */
weir_status weir_origin_release(const weir_origin *origin, const weir_allocation *allocation, bool at_once);

/* For memory that cannot be released, since a reset may have destroyed it. */
void weir_origin_forget(const weir_origin *origin, const weir_allocation *allocation);
