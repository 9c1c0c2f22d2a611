/* device.h: the little of CUDA's driver that these programs call. They know nothing of weir. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(void **ptr, size_t bytes);
int cuMemFree_v2(void *ptr);

#ifdef __cplusplus
}
#endif

#define MIB ((size_t)1 << 20)

static inline int start_device(int device)
{
    void *context;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, device) || cuCtxSetCurrent(context);
}
