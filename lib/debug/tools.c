#include "lib/debug/tools.h"

#include <search.h>
#include <stdlib.h>

#include "lib/backend/backend.h"
#include "lib/base/asan.h"
#include "lib/base/nvtx_memory.h"
#include "lib/debug/options.h"

/* AddressSanitizer's notes take an eighth of the memory, even of an emulated device that is never touched. */
#define LARGEST_FOR_ASAN (256 * WEIR_MIB)

typedef struct {
    uintptr_t base;
    size_t bytes;
    bool for_asan; /* Or else for compute-sanitizer. */
    int device;
    void *heap;
} stretch;

static weir_lock lock;
static void *stretches; /* A tree of tsearch's. */

static int compare(const void *left, const void *right)
{
    const stretch *a = left;
    const stretch *b = right;
    return a->base + a->bytes <= b->base ? -1 : a->base >= b->base + b->bytes;
}

/* Of no bytes if there is none. */
static stretch find(const void *address, bool removes)
{
    stretch found = {0};
    if (!weir_debug.asan && !weir_debug.sanitizer)
        return found;
    weir_lock_acquire(&lock);
    stretch **node = tfind(&(stretch){.base = (uintptr_t)address, .bytes = 1}, &stretches, compare);
    stretch *known = node ? *node : NULL;
    if (known)
        found = *known;
    if (known && removes)
        tdelete(known, &stretches, compare);
    weir_lock_release(&lock);
    if (removes)
        free(known);
    return found;
}

/* compute-sanitizer refuses a heap unless a context is current. Returns the device to go back to. */
static int enter_device(int device)
{
    int before;
    bool entered = weir_driver.current_device(&before) == WEIR_OK && weir_driver.set_device(device) == WEIR_OK;
    return entered && before != device ? before : WEIR_NO_DEVICE;
}

static void leave_device(int before)
{
    if (before != WEIR_NO_DEVICE)
        weir_driver.set_device(before);
}

static void withdraw(stretch gone)
{
    if (gone.for_asan) {
        weir_asan_unpoison((void *)gone.base, gone.bytes);
    } else if (gone.bytes > 0) { /* A heap that is unregistered may not be touched at all. */
        weir_nvtx_heap_reset(gone.heap);
        weir_nvtx_region_register(gone.heap, (void *)gone.base, gone.bytes);
    }
}

void weir_tools_add_segment(const weir_arena *arena, void *base, size_t bytes)
{
    bool for_asan = arena->kind != WEIR_DEVICE || weir_paint_is_direct(arena);
    /* compute-sanitizer forbids a heap that has ended, and the program's memory may outlive the arena. */
    bool as_heap = weir_debug.sanitizer && weir_origin_is_driver(&arena->supply.origin);
    stretch *made = (for_asan ? weir_debug.asan && bytes <= LARGEST_FOR_ASAN : as_heap) ? malloc(sizeof *made) : NULL;
    if (!made)
        return;
    *made = (stretch){(uintptr_t)base, bytes, for_asan, arena->device, NULL};
    if (for_asan) {
        weir_asan_poison(base, bytes);
    } else {
        int before = enter_device(arena->device);
        made->heap = weir_nvtx_heap_register(base, bytes);
        leave_device(before);
    }
    weir_lock_acquire(&lock);
    stretch **node = tsearch(made, &stretches, compare);
    bool entered = node && *node == made;
    weir_lock_release(&lock);
    if (!entered) {
        withdraw(*made);
        free(made);
    }
}

void weir_tools_give_up_segment(const void *address)
{
    withdraw(find(address, true));
}

void weir_tools_drop_segment(const void *base)
{
    stretch gone = find(base, true);
    if (gone.for_asan)
        withdraw(gone);
    else if (gone.bytes > 0)
        weir_nvtx_heap_unregister(gone.heap);
}

void weir_tools_allow(const void *ptr, size_t bytes)
{
    if (bytes > 0 && find(ptr, false).for_asan)
        weir_asan_unpoison(ptr, bytes);
}

void weir_tools_forbid(const void *ptr, size_t bytes)
{
    if (bytes > 0 && find(ptr, false).for_asan)
        weir_asan_poison(ptr, bytes);
}

void weir_tools_open(const weir_block *block, size_t room, bool is_new)
{
    char *ptr = (char *)weir_block_address(block);
    stretch around = find(ptr, false);
    if (around.for_asan) {
        weir_asan_unpoison(ptr, block->requested);
        weir_asan_poison(ptr + block->requested, room - block->requested);
    } else if (around.bytes > 0) {
        int before = enter_device(around.device);
        if (is_new)
            weir_nvtx_region_register(around.heap, ptr, block->requested);
        else
            weir_nvtx_region_resize(ptr, block->requested);
        leave_device(before);
    }
}

void weir_tools_close(const void *ptr)
{
    stretch around = find(ptr, false);
    if (around.bytes == 0 || around.for_asan)
        return;
    int before = enter_device(around.device);
    weir_nvtx_region_unregister(ptr);
    leave_device(before);
}
