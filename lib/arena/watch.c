#include "lib/arena/watch.h"

#include <stdlib.h>

#include "lib/arena/debug_calls.h"
#include "lib/arena/debug_promises.h"
#include "lib/arena/release.h"
#include "lib/trace/label.h"
#include "lib/trace/recorder.h"

atomic_bool weir_watching;

static weir_kind kind_of(const weir_block *block)
{
    return weir_block_origin(block)->arena->kind;
}

void weir_watch_allocation(const weir_arena *arena, void *ptr, size_t bytes, size_t alignment, const void *stream)
{
    uint32_t label = weir_label_current();
    weir_block *block = ptr && (label || weir_debug.asan || weir_debug.sanitizer) ? weir_block_borrow(ptr) : NULL;
    if (block) {
        block->label = (uint16_t)label;
        if (label)
            weir_label_add(label, arena->kind, bytes, 1);
        weir_debug_show(block);
        weir_block_return(block);
    }
    weir_trace_place place = weir_watch_place(arena);
    weir_record_allocation(&place, ptr, bytes, alignment, stream, label);
}

static void note_free(const weir_block *block, weir_trace_record type, const void *stream)
{
    if (block->label)
        weir_label_add(block->label, kind_of(block), -(size_t)block->requested, UINT64_MAX);
    weir_record_block(type, (void *)weir_block_address(block), stream);
}

void weir_watch_drop(weir_block *block)
{
    note_free(block, WEIR_TRACE_FREE_IDLE, NULL);
    free(weir_debug_unguard(block, NULL, true));
}

static void undo_note(const weir_block *block)
{
    weir_trace_place place = weir_watch_place(weir_block_origin(block)->arena);
    if (block->label)
        weir_label_add(block->label, place.kind, block->requested, 1);
    weir_record_allocation(&place, (void *)weir_block_address(block), block->requested, WEIR_ALIGNMENT, NULL,
                           block->label);
}

static weir_status release_unchecked(weir_block *block, void *stream, bool idle)
{
    weir_guard *guard = weir_debug_unguard(block, stream, idle);
    weir_status status = WEIR_OK;
    if (idle)
        weir_block_free_idle(block);
    else
        status = stream ? weir_block_free_on_stream(block, stream) : weir_block_free_streamless(block);
    if (status == WEIR_OK)
        free(guard);
    else
        weir_debug_reguard(block, guard);
    return status;
}

weir_status weir_watch_release(weir_block *block, weir_trace_record type, void *stream, bool idle)
{
    weir_status status = stream ? weir_promises_check(stream) : WEIR_OK;
    if (status == WEIR_OK) {
        note_free(block, type, stream);
        status = weir_debug_keep(block, stream, idle) ? WEIR_OK : release_unchecked(block, stream, idle);
        if (status != WEIR_OK)
            undo_note(block);
    }
    if (status != WEIR_OK)
        weir_block_revive(block);
    return status;
}

void weir_block_recount(weir_block *block, size_t bytes)
{
    weir_cache *origin = weir_block_origin(block);
    size_t added = bytes - block->requested;
    weir_lock_acquire(&origin->lane->lock);
    origin->live_bytes += added;
    weir_lock_release(&origin->lane->lock);
    if (block->label)
        weir_label_add(block->label, kind_of(block), added, 0);
    block->requested = bytes & WEIR_REQUESTED_MASK;
}
