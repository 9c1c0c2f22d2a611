/* nvtx.h: ranges that a profiler shows, in the NVTX domain "weir". They nest on the calling thread.
 *
 * A tool may do anything within a range's two calls, so make them only where a driver call is allowed. */
#pragma once

#include "lib/base/common.h"

/* Written only while weir starts. */
extern WEIR_HIDDEN bool weir_nvtx_attached;

/* Loads the tool that the environment names, if any. Only while weir starts, when no other call is in progress. */
void weir_nvtx_attach(void);

void weir_nvtx_push(size_t bytes, const char *format, ...) __attribute__((format(printf, 2, 3), cold));
void weir_nvtx_pop(void) __attribute__((cold));

/* `bytes`, unless it is 0, becomes the range's payload. With no tool, the arguments are not evaluated. */
#define WEIR_RANGE_BEGIN(bytes, ...) (WEIR_UNLIKELY(weir_nvtx_attached) ? weir_nvtx_push(bytes, __VA_ARGS__) : (void)0)

/* Passes on the outcome of the range's work. */
WEIR_INLINE weir_status weir_range_end(weir_status status)
{
    if (WEIR_UNLIKELY(weir_nvtx_attached))
        weir_nvtx_pop();
    return status;
}
