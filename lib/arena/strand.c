#include "lib/arena/strand.h"

#include <stdlib.h>

struct weir_strand {
    weir_arena *arena;
    weir_block *oldest;
    weir_block *newest;
    weir_cache *cache;  /* Made on first need: many graphs never have one. */
    weir_point *merged; /* After every use of the blocks in the cache. */
    bool is_blind;      /* Its blocks have no points. */
    struct weir_strand *next;
};

static bool can_append(const weir_strand *strand, const weir_block *block)
{
    const weir_point *point = block->uses->point;
    if (!strand || strand->arena != weir_block_home(block)->arena || strand->is_blind != !point)
        return false;
    return weir_point_precedes(strand->oldest ? strand->newest->uses->point : strand->merged, point);
}

/* The strand that it came from is first choice. Otherwise one branch would end up with the strands of all. */
bool weir_strands_put(weir_strand **strands, weir_block *block)
{
    weir_strand *strand = block->uses->strand;
    for (weir_strand *next = *strands; !can_append(strand, block) && (strand = next); next = next->next)
        continue;
    if (!strand) {
        if (!(strand = malloc(sizeof *strand)))
            return false;
        *strand =
            (weir_strand){.arena = weir_block_home(block)->arena, .is_blind = !block->uses->point, .next = *strands};
        *strands = strand;
    }
    block->next = NULL;
    *(strand->oldest ? &strand->newest->next : &strand->oldest) = block;
    strand->newest = block;
    return true;
}

static weir_block *make_plain(weir_block *block)
{
    weir_uses_drop(block);
    weir_block_set_flags(block, WEIR_BLOCK_CAPTURED, false);
    return block;
}

/* False if the strand has no cache that a request at `point` may use. */
static bool catch_up(weir_strand *strand, const weir_arena *arena, const weir_point *point)
{
    if (strand->arena != arena || strand->is_blind || !weir_point_precedes(strand->merged, point))
        return false;
    while (strand->oldest && weir_point_precedes(strand->oldest->uses->point, point)) {
        if (!strand->cache && (strand->cache = weir_metadata_allocate(sizeof *strand->cache)))
            strand->cache->heap.budget = arena->clean->heap.budget;
        if (!strand->cache || !weir_point_join(&strand->merged, strand->oldest->uses->point))
            break;
        weir_cache_put(strand->cache, make_plain(weir_block_pop(&strand->oldest)), 0);
        strand->cache->frees++;
    }
    return strand->cache && strand->cache->idle_bytes > 0;
}

static weir_block *take_from(weir_strand *strand, const weir_shape *shape, bool anywhere)
{
    weir_block *block = weir_cache_take_shape(strand->cache, shape, anywhere);
    return block ? weir_cache_let_go(strand->cache, block) : NULL;
}

/* With the clean cache's lock. A capture takes from there just what it needs, so the rest of a segment stays clean. */
static void extend_a_hole(weir_cache *cache, weir_cache *clean, size_t size)
{
    weir_cache_settle(clean);
    for (weir_block *hole = NULL; (hole = weir_heap_next(&cache->heap, hole));) {
        if (hole->size >= size || !weir_heap_can_extend(&clean->heap, hole, size))
            continue;
        size_t added = size - hole->size;
        weir_heap_remove(&cache->heap, weir_cache_let_go(cache, hole));
        weir_heap_extend(&clean->heap, hole, size);
        clean->idle_bytes -= added;
        atomic_fetch_add(&clean->arena->captured_bytes, added);
        weir_cache_put(cache, hole, 0);
        return;
    }
}

/* Nothing here can go back to the driver, so any place will do before a new segment. */
static weir_block *take_merged(weir_strand *strand, weir_request *request)
{
    weir_cache *clean = request->arena->clean;
    weir_lock_acquire(&clean->lane->lock);
    weir_cache_merge(strand->cache, strand->cache, false);
    weir_block *block = take_from(strand, &request->shape, true);
    if (!block)
        extend_a_hole(strand->cache, clean, weir_fit_padded_size(request->shape.fit));
    weir_lock_release(&clean->lane->lock);
    request->outgrown_bytes += strand->cache->idle_bytes;
    return block ? block : take_from(strand, &request->shape, true);
}

weir_block *weir_strands_take(weir_strand *strands, weir_request *request, const weir_point *point, weir_strand **from)
{
    weir_block *block;
    for (*from = strands; *from; *from = (*from)->next) {
        if (catch_up(*from, request->arena, point) && (block = take_from(*from, &request->shape, false)))
            return block;
    }
    for (weir_strand *strand = strands; strand; strand = strand->next) {
        if (!catch_up(strand, request->arena, point))
            continue;
        if (!*from)
            *from = strand;
        else if (weir_point_join(&(*from)->merged, strand->merged))
            weir_cache_move((*from)->cache, strand->cache, 0, true);
    }
    block = *from ? take_merged(*from, request) : NULL;
    *from = block ? *from : NULL;
    return block;
}

static void close_strand(weir_strand *strand, weir_block **list)
{
    for (weir_block *block; (block = weir_block_pop(&strand->oldest));)
        weir_block_push(list, make_plain(block));
    for (weir_block *idle = strand->cache ? weir_cache_take_all(strand->cache) : NULL; idle;) {
        weir_block_set_holder(idle, strand->arena->clean);
        idle->uses = NULL;
        weir_block_push(list, weir_block_pop(&idle));
    }
    if (strand->cache)
        weir_cache_clear(strand->cache);
    free(strand->cache);
    free(strand->merged);
    free(strand);
}

/* Only the newest graph's blocks name a strand, so the empty ones can go. */
void weir_strands_restart(weir_strand **strands)
{
    for (weir_strand *strand; (strand = *strands);) {
        for (weir_block *block = strand->oldest; block; block = block->next) {
            free(block->uses->point);
            block->uses->point = NULL;
        }
        free(strand->merged);
        strand->merged = NULL;
        strand->is_blind = false;
        if (strand->oldest || (strand->cache && strand->cache->idle_bytes > 0)) {
            strands = &strand->next;
        } else {
            *strands = strand->next;
            close_strand(strand, &(weir_block *){NULL});
        }
    }
}

weir_block *weir_strands_close(weir_strand **strands, const weir_arena *arena)
{
    weir_block *list = NULL;
    for (weir_strand *strand; (strand = *strands);) {
        if (arena && strand->arena != arena) {
            strands = &strand->next;
        } else {
            *strands = strand->next;
            close_strand(strand, &list);
        }
    }
    return list;
}
