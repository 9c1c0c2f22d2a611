#include "lib/arena/resize.h"

#include "lib/arena/collect.h"
#include "lib/arena/free.h"
#include "lib/arena/pending.h"
#include "lib/base/status.h"
#include "lib/trace/label.h"
#include "lib/trace/recorder.h"

/* What a stream's cache adds may still be in use on that stream, so the block inherits that as a use. */
static weir_status extend_from(weir_cache *cache, weir_block *block, size_t size)
{
    size_t added = size - block->size;
    weir_lock_acquire(&cache->lane->lock);
    weir_cache_settle(cache);
    weir_moment last_use = {cache->lane, cache->newest_epoch};
    bool fits = weir_heap_can_extend(&cache->heap, block, size);
    bool extended = fits && (weir_moment_passed(last_use) || weir_use_add(block, last_use));
    if (extended) {
        weir_heap_extend(&cache->heap, block, size);
        cache->idle_bytes -= added;
    }
    weir_lock_release(&cache->lane->lock);
    return fits && !extended ? weir_fail_metadata() : WEIR_OK;
}

/* If there is no room, the block stays as it is. */
static weir_status extend(weir_arena *arena, weir_cache *own, weir_block *block, size_t size)
{
    WEIR_TRY(extend_from(own, block, size));
    return block->size < size && own != arena->clean ? extend_from(arena->clean, block, size) : WEIR_OK;
}

static weir_status enlarge(weir_arena *arena, weir_block *block, size_t bytes, size_t span, weir_lane *lane)
{
    weir_cache *own = weir_arena_own_cache(arena, lane);
    size_t size = weir_large_size(span);
    if (!own)
        return weir_fail_metadata();
    if (!weir_block_has(block, WEIR_BLOCK_SLOT)) {
        WEIR_TRY(extend(arena, own, block, size));
        if (block->size >= size)
            return WEIR_OK;
        WEIR_TRY(weir_arena_collect(arena, own));
        WEIR_TRY(extend(arena, own, block, size));
        if (block->size >= size)
            return WEIR_OK;
    }
    return weir_fail(WEIR_ERR_NO_MEMORY,
                     "cannot grow the block at %p from %zu to %zu bytes: the memory after it is not free; "
                     "allocate a new block and copy",
                     (void *)weir_block_address(block), block->size - (span - bytes), bytes);
}

void weir_block_recount(weir_block *block, size_t bytes)
{
    weir_cache *home = weir_block_home(block);
    size_t added = bytes - block->requested;
    weir_lock_acquire(&home->lane->lock);
    home->live_bytes += added;
    weir_lock_release(&home->lane->lock);
    if (block->label)
        weir_label_add(block->label, home->arena->kind, added, 0);
    block->requested = bytes & WEIR_REQUESTED_MASK;
}

static void note_size(weir_block *block, size_t bytes, const weir_lane *lane)
{
    weir_block_recount(block, bytes);
    weir_record_resize((void *)weir_block_address(block), bytes, lane ? lane->stream : NULL);
}

static weir_status cut_tail(weir_block *block, size_t bytes, size_t span, weir_lane *lane)
{
    weir_moment freed;
    WEIR_TRY(weir_block_moment_of_free(block, lane, &freed));

    /* The tail's uses are gathered first, so that a failure has nothing to undo. */
    weir_block heir = {.uses = NULL};
    bool recorded = true;
    for (const weir_use *use = block->uses; recorded && use; use = use->next)
        recorded = weir_use_add(&heir, use->moment);
    weir_block *tail = recorded ? weir_block_split(block, weir_large_size(span)) : NULL;
    if (!tail) {
        weir_uses_drop(&heir);
        return weir_fail_metadata();
    }
    tail->uses = heir.uses;
    note_size(block, bytes, lane); /* Before anyone can have the tail. */
    weir_hooks.end_cut_off(block, tail, lane ? lane->stream : NULL);
    weir_block_set_holder(tail, weir_block_home(block));
    weir_block_send_home(tail, freed);
    return WEIR_OK;
}

weir_status weir_block_reshape(weir_block *block, size_t bytes, size_t span, weir_lane *lane)
{
    weir_arena *arena = weir_block_home(block)->arena;
    if (span > block->size)
        WEIR_TRY(enlarge(arena, block, bytes, span, lane));
    else if (weir_large_size(span) < block->size && !weir_block_has(block, WEIR_BLOCK_CAPTURED))
        return cut_tail(block, bytes, span, lane);
    note_size(block, bytes, lane);
    return WEIR_OK;
}
