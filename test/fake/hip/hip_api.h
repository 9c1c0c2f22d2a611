/* hip_api.h: the runtime's types and constants that only the tests and the stand-in need. */
#pragma once

#include "lib/backend/hip_types.h"

typedef struct ihipGraph *hipGraph_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct ihipMemPoolHandle_t *hipMemPool_t;
typedef unsigned hipMemRangeAttribute;
typedef void (*hipStreamCallback_t)(hipStream_t, hipError_t, void *);

enum {
#define WEIR_HIP_CONSTANT(name, value) name = (value),
#include "test/fake/hip/hip_extra_constants.def"
#undef WEIR_HIP_CONSTANT
};
