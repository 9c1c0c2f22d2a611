#include "lib/arena/watch.h"

#include <string.h>

#include "lib/trace/label.h"
#include "lib/trace/recorder.h"

atomic_bool weir_watching;

static weir_trace_place place_of(const weir_arena *arena)
{
    return (weir_trace_place){arena->serial, arena->kind, arena->device, arena->name};
}

static weir_kind kind_of(const weir_block *block)
{
    return weir_block_origin(block)->arena->kind;
}

void weir_watch_allocation(const weir_arena *arena, void *ptr, size_t bytes, size_t alignment, const void *stream)
{
    uint32_t label = weir_label_current();
    weir_block *block = label && ptr ? weir_block_borrow(ptr) : NULL;
    if (block) {
        block->label = (uint16_t)label;
        weir_label_add(label, arena->kind, bytes, 1);
        weir_block_return(block);
    }
    weir_trace_place place = place_of(arena);
    weir_record_allocation(&place, ptr, bytes, alignment, stream, label);
}

void weir_watch_claimed(const weir_block *block, weir_trace_record type, const void *stream)
{
    if (block->label)
        weir_label_add(block->label, kind_of(block), -(size_t)block->requested, UINT64_MAX);
    weir_record_block(type, (void *)weir_block_address(block), stream);
}

void weir_watch_revive(weir_block *block)
{
    weir_trace_place place = place_of(weir_block_origin(block)->arena);
    if (block->label)
        weir_label_add(block->label, place.kind, block->requested, 1);
    weir_record_allocation(&place, (void *)weir_block_address(block), block->requested, WEIR_ALIGNMENT, NULL,
                           block->label);
    weir_block_revive(block);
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

void weir_watch_trim(const weir_arena *arena, size_t keep)
{
    weir_trace_place place = place_of(arena);
    weir_record_trim(&place, keep);
}

void weir_watch_options(const weir_arena *arena, const weir_arena_config *base)
{
    weir_key key = {.kind = arena->name[0] ? WEIR_NO_KIND : (int)arena->kind, .device = arena->device};
    memcpy(key.arena, arena->name, sizeof key.arena);
    for (key.option = weir_options; weir_is_recording() && key.option->name; key.option++) {
        if (!weir_option_applies(key.option, arena->kind))
            continue;
        size_t value = weir_option_value(key.option, &arena->config);
        bool inherits = base && weir_option_is_inherited(key.option);
        if (value != (inherits ? weir_option_value(key.option, base) : weir_option_default(key.option)))
            weir_record_option(weir_key_format(&key).text, weir_value_format(key.option->type, value).text);
    }
}
