/* stack.h: the distinct call stacks of allocations, for the option `stacks`.
 *
 * A stack's id and frames stay true for the life of the process. 0 is no stack. One lock inside guards additions. */
#pragma once

#include <stdatomic.h>

#include "lib/trace/module.h"

enum {
    WEIR_MAX_FRAMES = 128,
    WEIR_MAX_STACKS = 1 << 18
};

typedef struct {
    uint64_t hash;
    _Atomic uint64_t told; /* The serial of the last trace that has it. */
    _Atomic(char *) owner; /* See naming.h. */
    uint32_t depth;
    uint64_t frames[]; /* Placed as module.h says, innermost first. Each lies within its call instruction. */
} weir_stack;

extern WEIR_HIDDEN atomic_bool weir_keeping_stacks;

void weir_stacks_start(bool keep);

uint32_t weir_stack_take(void);

WEIR_INLINE uint32_t weir_stack_current(void)
{
    return atomic_load_explicit(&weir_keeping_stacks, memory_order_acquire) ? weir_stack_take() : 0;
}

weir_stack *weir_stack_at(uint32_t id);

/* Each writes a whole record of include/weir/trace.h, of less than 5000 bytes. */
unsigned char *weir_put_module(unsigned char *at, uint64_t frame);
unsigned char *weir_put_stack(unsigned char *at, uint32_t id);
