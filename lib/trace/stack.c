#include "lib/trace/stack.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/base/lock.h"
#include "lib/base/output.h"
#include "lib/trace/number.h"
#include "lib/trace/unwind.h"
#include "weir/trace.h"

enum {
    TABLE_SLOTS = 2 * WEIR_MAX_STACKS
};

atomic_bool weir_keeping_stacks;

static weir_lock lock;
static uint32_t count;
/* Static, so that a leak checker sees the stacks. Untouched, they take no memory. */
static weir_stack *by_id[WEIR_MAX_STACKS + 1];
static uint32_t by_hash[TABLE_SLOTS];

void weir_stacks_start(bool keep)
{
    if (keep)
        weir_unwind_start();
    atomic_store(&weir_keeping_stacks, keep);
}

static uint32_t create(const uint64_t *frames, size_t depth, uint64_t hash)
{
    weir_stack *made = count < WEIR_MAX_STACKS ? calloc(1, sizeof *made + depth * sizeof *frames) : NULL;
    if (!made)
        return 0;
    made->hash = hash;
    made->depth = (uint32_t)depth;
    memcpy(made->frames, frames, depth * sizeof *frames);
    by_id[++count] = made;
    if (count == WEIR_MAX_STACKS)
        weir_say("there are %d different stacks, so blocks from further ones will have none", WEIR_MAX_STACKS);
    return count;
}

static uint32_t find_or_create(const uint64_t *frames, size_t depth)
{
    uint64_t hash = 0;
    for (size_t index = 0; index < depth; index++)
        hash = ((hash << 23 | hash >> 41) ^ frames[index]) * UINT64_C(0x9E3779B97F4A7C15);
    size_t slot = (hash >> 32) % TABLE_SLOTS;
    for (; by_hash[slot]; slot = (slot + 1) % TABLE_SLOTS) {
        const weir_stack *known = by_id[by_hash[slot]];
        if (known->hash == hash && known->depth == depth && memcmp(known->frames, frames, depth * sizeof *frames) == 0)
            return by_hash[slot];
    }
    return by_hash[slot] = create(frames, depth, hash);
}

uint32_t weir_stack_take(void)
{
    void *addresses[WEIR_MAX_FRAMES];
    uint64_t frames[WEIR_MAX_FRAMES];
    int saved_errno = errno;
    int found = weir_unwind(addresses, WEIR_MAX_FRAMES);
    size_t depth = 0;
    /* A return address can belong to the next line, or to the next function. */
    for (; (int)depth < found && addresses[depth]; depth++)
        frames[depth] = (uintptr_t)addresses[depth] - 1;
    weir_lock_acquire(&lock);
    weir_modules_place(frames, depth);
    uint32_t id = depth > 0 ? find_or_create(frames, depth) : 0;
    weir_lock_release(&lock);
    errno = saved_errno;
    return id;
}

weir_stack *weir_stack_at(uint32_t id)
{
    return by_id[id];
}

unsigned char *weir_put_module(unsigned char *at, uint64_t frame)
{
    const weir_module *module = weir_module_of(frame);
    at = weir_put_number(weir_put_number(at, WEIR_TRACE_MODULE), frame >> WEIR_OFFSET_BITS);
    at = weir_put_text(weir_put_text(at, module->path), module->build_id);
    return weir_put_number(weir_put_number(at, module->file_bytes), module->file_nanoseconds);
}

unsigned char *weir_put_stack(unsigned char *at, uint32_t id)
{
    const weir_stack *stack = weir_stack_at(id);
    at = weir_put_number(weir_put_number(weir_put_number(at, WEIR_TRACE_ADDRESSES), id), 2 * (size_t)stack->depth);
    for (const uint64_t *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
        at = weir_put_number(weir_put_number(at, *frame >> WEIR_OFFSET_BITS), weir_offset_of(*frame));
    return at;
}
