#include "lib/arena/tolerance.h"

#include "lib/backend/backend.h"

static void set_stranded(weir_stock *stock, size_t bytes)
{
    if (bytes != stock->stranded_bytes)
        atomic_fetch_add(&stock->cache.arena->stranded_bytes, bytes - stock->stranded_bytes);
    stock->stranded_bytes = bytes;
}

/* Only a wait for the device frees stranded memory. So there must be none where such a wait is ruled out or unsure, or
 * where another stream could not do without the memory. */
static size_t earned_tolerance(const weir_stock *stock)
{
    const weir_arena *arena = stock->cache.arena;
    if (arena->nonblocking || weir_driver.hides_ending_streams ||
        WEIR_LIVE_OPTION(&arena->config, release_after) != WEIR_UNLIMITED || atomic_load(&arena->demand.is_crowded))
        return 0;
    size_t stranded = atomic_load(&arena->stranded_bytes);
    size_t in_use = weir_max(weir_excess(weir_supply_held(&arena->supply), stranded), WEIR_LEAST_PENDING);
    size_t doublings = weir_min(WEIR_STRANDED_DOUBLINGS * stranded / in_use, 63);
    return stock->unwanted_frees >> doublings >= WEIR_LEAST_UNWANTED_FREES ? weir_arena_pending_limit(arena) : 0;
}

void weir_stock_note_fenced_free(weir_stock *stock)
{
    set_stranded(stock, 0);
    stock->cache.fence_at = SIZE_MAX;
    if (++stock->unwanted_frees % WEIR_LEAST_UNWANTED_FREES == 0 || stock->cache.tolerance > 0)
        stock->cache.tolerance = earned_tolerance(stock);
}

/* A stream that strands little still keeps a lane from being used again. */
void weir_stock_note_wanted(weir_stock *stock)
{
    weir_cache *cache = &stock->cache;
    bool strands = cache->newest_epoch > weir_lane_horizon(cache->lane);
    set_stranded(stock, strands ? weir_max(cache->idle_bytes, WEIR_MAX_SMALL) : 0);
    stock->unwanted_frees = cache->tolerance = 0;
}
