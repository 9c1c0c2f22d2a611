/* hip_types.h: the few runtime types and constants that weir needs, so that it builds with no ROCm.
 *
 * tools/test_hip.sh compiles these against ROCm's own headers. */
#pragma once

#include <stddef.h>

/* As hipRuntimeGetVersion gives it, less the patch number. */
#define WEIR_HIP_VERSION(major, minor) ((major)*10000000 + (minor)*100000)

typedef unsigned hipError_t;
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef unsigned hipMemcpyKind;
typedef unsigned hipMemoryAdvise;
typedef unsigned hipPointer_attribute;
typedef unsigned hipStreamCaptureStatus;
typedef unsigned hipStreamCaptureMode;

/* ROCm 6 renamed the first field and renumbered its values. The layout stayed. */
typedef struct {
    unsigned type;
    int device;
    void *devicePointer;
    void *hostPointer;
    int isManaged;
    unsigned allocationFlags;
} hipPointerAttribute_t;

enum {
    WEIR_HIP_5_MEMORY_HOST = 0,
    WEIR_HIP_6_MEMORY_UNREGISTERED = 0,
    WEIR_HIP_6_MEMORY_HOST = 1
};

/* Some flags do not fit an int, so those are cast where they are used. Beside ROCm's header, its own names serve. */
#ifndef HIP_VERSION
enum {
#define WEIR_HIP_CONSTANT(name, value) name = (int)(value),
#include "lib/backend/hip_constants.def"
#undef WEIR_HIP_CONSTANT
};
#endif
