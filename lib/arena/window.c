#include "lib/arena/window.h"

#include "lib/arena/reservation.h"

void weir_ground_enter(weir_ground ground)
{
    weir_lock_acquire(&ground.arena->lock);
    weir_cache_lock_with_clean(ground.own);
    weir_cache_settle(ground.own);
    weir_cache_settle(ground.arena->clean);
}

void weir_ground_leave(weir_ground ground)
{
    weir_cache_unlock_with_clean(ground.own);
    weir_lock_release(&ground.arena->lock);
}

static bool is_hole(weir_ground ground, const weir_block *block)
{
    return block && weir_block_holder(block) == &ground.arena->holes;
}

/* NULL unless the block is idle. */
static weir_cache *cache_of(weir_ground ground, const weir_block *block)
{
    const void *holder = block ? weir_block_holder(block) : NULL;
    return holder == &ground.own->heap ? ground.own : holder == &ground.arena->clean->heap ? ground.arena->clean : NULL;
}

/* The window that begins with `first`. */
static weir_window measure(weir_ground ground, weir_block *first, size_t size)
{
    size_t total = 0;
    size_t unmapped = 0;
    for (weir_block *block = first; is_hole(ground, block) || cache_of(ground, block); block = block->right) {
        size_t part = block->right ? block->size : block->size - WEIR_DEVICE_PAGE;
        if (block != first || is_hole(ground, block))
            part = weir_min(part, weir_round_up(size - total, WEIR_DEVICE_PAGE));
        unmapped += is_hole(ground, block) ? part : 0;
        total += part;
        if (total >= size)
            return (weir_window){first, weir_block_address(first), weir_block_address(first) + total, unmapped};
    }
    return (weir_window){0};
}

/* Of two that cost the same, the lower keeps the blocks close together. */
static weir_window cheaper(weir_window a, weir_window b)
{
    if (!a.first || !b.first)
        return a.first ? a : b;
    return a.unmapped < b.unmapped || (a.unmapped == b.unmapped && a.start <= b.start) ? a : b;
}

weir_window weir_window_find(weir_ground ground, size_t size)
{
    weir_window best = {0};
    for (weir_block *hole = NULL; (hole = weir_heap_next(&ground.arena->holes, hole));) {
        weir_block *left = weir_block_left(hole);
        best = cheaper(best, measure(ground, cache_of(ground, left) ? left : hole, size));
    }
    return best;
}

/* Takes the part of a free block from `start` to `end`. NULL, with nothing changed, if no record can be had. */
static weir_block *take_part(weir_heap *heap, weir_block *block, uintptr_t start, uintptr_t end)
{
    size_t front = start - weir_block_address(block);
    weir_heap_remove(heap, block);
    weir_block *part = front > 0 ? weir_block_split(block, front) : block;
    bool has_back = part && part->size > end - start;
    weir_block *back = has_back ? weir_block_split(part, end - start) : NULL;
    if (back)
        weir_heap_put(heap, back);
    if (has_back && !back)
        weir_heap_put(heap, part);
    if (front > 0)
        weir_heap_put(heap, block);
    return has_back && !back ? NULL : part;
}

static bool take_piece(weir_ground ground, weir_block *block, uintptr_t start, uintptr_t end, weir_block **pieces)
{
    weir_cache *cache = cache_of(ground, block);
    weir_block *piece = take_part(cache ? &cache->heap : &ground.arena->holes, block, start, end);
    if (!piece)
        return false;
    if (cache)
        cache->idle_bytes -= piece->size;
    weir_block_push(pieces, piece);
    return true;
}

bool weir_window_take(weir_ground ground, weir_window window, weir_block **pieces)
{
    weir_block *block = window.first;
    for (uintptr_t start = window.start; start < window.end; block = (*pieces)->right) {
        uintptr_t end = weir_min(weir_block_address(block) + block->size, window.end);
        if (!take_piece(ground, block, start, end, pieces))
            return false;
        start = end;
    }
    return true;
}

/* Small blocks go first, since they serve the fewest requests. */
static size_t take_pages_of(weir_ground ground, weir_cache *cache, uint64_t epoch, size_t most, weir_block **pieces)
{
    size_t taken = 0;
    for (weir_block *block = weir_heap_next(&cache->heap, NULL), *next; block && taken < most; block = next) {
        next = weir_heap_next(&cache->heap, block);
        uintptr_t end = (weir_block_address(block) + block->size) & ~(WEIR_DEVICE_PAGE - 1);
        size_t bytes =
            weir_min(weir_excess(end, weir_round_up(weir_block_address(block), WEIR_DEVICE_PAGE)), most - taken);
        if (bytes > 0 && block->tag <= epoch && take_piece(ground, block, end - bytes, end, pieces))
            taken += bytes;
    }
    return taken;
}

size_t weir_idle_pages_take(weir_ground ground, size_t most, bool pending_too, weir_block **pieces)
{
    weir_cache *own = ground.own;
    size_t taken = take_pages_of(ground, ground.arena->clean, 0, most, pieces);
    if (own != ground.arena->clean)
        taken += take_pages_of(ground, own, weir_lane_completed(own->lane), most - taken, pieces);
    if (own != ground.arena->clean && pending_too)
        taken += take_pages_of(ground, own, UINT64_MAX, most - taken, pieces);
    return taken;
}

void weir_pieces_put_back(weir_ground ground, weir_block *pieces, weir_heap *unmapped)
{
    for (weir_block *piece; (piece = weir_block_pop(&pieces));) {
        if (weir_arena_page_at(ground.arena, weir_block_address(piece))->page) {
            weir_cache_put(ground.own, piece, piece->tag);
        } else {
            piece->tag = 0;
            weir_heap_put(unmapped, piece);
        }
    }
    weir_cache_settle(ground.own);
}
