/* Compiled once after the Toolkit's header and once after ours, so that both lay their structures out like this. */
#include <stddef.h>

#ifndef CUDA_VERSION
#include "test/fake/cuda_api.h"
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

_Static_assert(sizeof(CUmemPoolProps) == 88 && sizeof(CUDA_ARRAY_DESCRIPTOR) == 24, "the stand-in's sizes");
FIELD(CUmemPoolProps, location, 8, 8);
FIELD(CUmemPoolProps, maxSize, 24, 8);
FIELD(CUDA_ARRAY_DESCRIPTOR, NumChannels, 20, 4);
