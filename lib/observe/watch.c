#include "lib/observe/watch.h"

#include <stdlib.h>

#include "lib/arena/free.h"
#include "lib/debug/calls.h"
#include "lib/debug/options.h"
#include "lib/debug/promises.h"
#include "lib/debug/quarantine.h"
#include "lib/debug/tools.h"
#include "lib/observe/shortage.h"
#include "lib/trace/label.h"
#include "lib/trace/recorder.h"
#include "lib/trace/stack.h"

atomic_bool weir_watching;

static weir_kind kind_of(const weir_block *block)
{
    return weir_block_home(block)->arena->kind;
}

void weir_watch_allocation(const weir_arena *arena, void *ptr, size_t bytes, size_t alignment, const void *stream)
{
    uint32_t label = weir_label_current();
    uint32_t stack = weir_stack_current();
    uint32_t owner = stack && ptr ? weir_label_with_stack(label, stack) : label;
    weir_block *block = ptr && (owner || weir_debug.asan || weir_debug.sanitizer) ? weir_block_borrow(ptr) : NULL;
    if (block) {
        block->label = (uint16_t)owner;
        if (owner)
            weir_label_add(owner, arena->kind, bytes, 1);
        weir_debug_show(block);
        weir_block_return(block);
    }
    weir_trace_place place = weir_watch_place(arena);
    weir_record_allocation(&place, ptr, bytes, alignment, stream, label, stack);
}

void weir_watch_relabel(weir_block *block)
{
    uint32_t owner = weir_label_with_stack(weir_label_current(), weir_label_stack(block->label));
    if (block->label)
        weir_label_add(block->label, kind_of(block), -(size_t)block->requested, UINT64_MAX);
    block->label = (uint16_t)owner;
    if (owner)
        weir_label_add(owner, kind_of(block), block->requested, 1);
    weir_record_relabelling((void *)weir_block_address(block), weir_label_current());
}

WEIR_INLINE void note_free(const weir_block *block, weir_trace_record type, const void *stream)
{
    if (block->label)
        weir_label_add(block->label, kind_of(block), -(size_t)block->requested, UINT64_MAX);
    weir_record_block(type, (void *)weir_block_address(block), stream);
}

static void watch_drop(weir_block *block)
{
    if (!weir_is_watching())
        return;
    note_free(block, WEIR_TRACE_FREE_IDLE, NULL);
    free(weir_debug_unguard(block, NULL, true));
}

static void undo_note(const weir_block *block)
{
    weir_trace_place place = weir_watch_place(weir_block_home(block)->arena);
    if (block->label)
        weir_label_add(block->label, place.kind, block->requested, 1);
    weir_record_allocation(&place, (void *)weir_block_address(block), block->requested, WEIR_ALIGNMENT, NULL,
                           weir_label_without_stack(block->label), weir_label_stack(block->label));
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
    weir_status status = stream && weir_debug.promises ? weir_promises_check(stream) : WEIR_OK;
    if (status == WEIR_OK) {
        note_free(block, type, stream);
        if (stream && !idle && !weir_debug.guards && !weir_debug.asan && weir_block_try_free(block, stream, false))
            return WEIR_OK;
        status = weir_debug_keep(block, stream, idle) ? WEIR_OK : release_unchecked(block, stream, idle);
        if (status != WEIR_OK)
            undo_note(block);
    }
    if (status != WEIR_OK)
        weir_block_revive(block);
    return status;
}

static void watch_cut(const weir_block *block, const weir_block *end, const void *stream)
{
    if (weir_is_watching())
        weir_debug_hide(block, weir_block_address(end), end->size, stream, false);
}

void weir_watch_arenas(void)
{
    weir_hooks.segment_added = weir_tools_add_segment;
    weir_hooks.segment_dropped = weir_tools_drop_segment;
    weir_hooks.block_dropped = watch_drop;
    weir_hooks.end_cut_off = watch_cut;
    weir_hooks.give_way = weir_quarantine_give_way;
    weir_hooks.fail = weir_arena_fail_out_of_memory;
}
