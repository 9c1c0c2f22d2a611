/* stage.h: how far weir has started. runtime.c writes it. */
#pragma once

#include <stdatomic.h>

#include "lib/base/common.h"

typedef enum {
    WEIR_STAGE_FORKED = -1, /* In the child of a process that was using weir. */
    WEIR_STAGE_STOPPED,
    WEIR_STAGE_HOST_ONLY,
    WEIR_STAGE_RUNNING
} weir_stage;

extern WEIR_HIDDEN _Atomic(weir_stage) weir_current_stage;

WEIR_INLINE weir_stage weir_runtime_stage(void)
{
    return atomic_load_explicit(&weir_current_stage, memory_order_acquire);
}
