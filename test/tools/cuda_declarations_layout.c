/* Compiled once after the Toolkit's header and once after weir's, so that both lay their structures out like this. */
#include <stddef.h>

#ifndef CUDA_VERSION
#include "lib/backend/cuda_types.h"
#endif

#define FIELD(type, field, offset, bytes)                                                                              \
    _Static_assert(offsetof(type, field) == (offset) && sizeof(((type *)0)->field) == (bytes), #type "." #field)

_Static_assert(sizeof(CUmemAccessDesc) == 12 && sizeof(CUmemAllocationProp) == 32 && sizeof(CUgraphEdgeData) == 8,
               "sizes");
FIELD(CUmemAccessDesc, location.type, 0, 4);
FIELD(CUmemAccessDesc, location.id, 4, 4);
FIELD(CUmemAccessDesc, flags, 8, 4);
FIELD(CUmemAllocationProp, type, 0, 4);
FIELD(CUmemAllocationProp, location, 8, 8);
FIELD(CUmemAllocationProp, allocFlags.gpuDirectRDMACapable, 25, 1);
FIELD(CUgraphEdgeData, type, 2, 1);
