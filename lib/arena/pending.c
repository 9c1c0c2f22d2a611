#include "lib/arena/pending.h"

void weir_stock_set_offered(weir_stock *stock, bool offered)
{
    weir_cache *cache = &stock->cache;
    weir_offers *offers = &cache->arena->offers;
    if (cache->live_bytes != stock->reported_live)
        atomic_fetch_add(&offers->live_bytes, cache->live_bytes - stock->reported_live);
    stock->reported_live = cache->live_bytes;
    if (cache->is_offered == offered || cache == cache->arena->clean)
        return;
    cache->is_offered = offered;
    weir_lock_acquire(&offers->lock);
    if (offered)
        TAILQ_INSERT_TAIL(&offers->stocks, stock, offer);
    else
        TAILQ_REMOVE(&offers->stocks, stock, offer);
    offers->count += offered ? 1 : SIZE_MAX;
    weir_lock_release(&offers->lock);
}

weir_stock *weir_arena_next_offer(weir_arena *arena, size_t *count)
{
    weir_offers *offers = &arena->offers;
    weir_lock_acquire(&offers->lock);
    weir_stock *stock = TAILQ_FIRST(&offers->stocks);
    if (stock) {
        TAILQ_REMOVE(&offers->stocks, stock, offer);
        TAILQ_INSERT_TAIL(&offers->stocks, stock, offer);
    }
    *count = offers->count;
    weir_lock_release(&offers->lock);
    return stock;
}

/* The queue is nearly in the order of its epochs. A straggler only waits a little longer. */
static void enqueue(weir_stock *stock, weir_block *block, uint64_t epoch)
{
    weir_stock *home = weir_stock_of(weir_block_home(block));
    block->tag = epoch;
    atomic_fetch_add_explicit(&home->away_bytes, block->size, memory_order_relaxed);
    atomic_store_explicit(&home->awaited, stock, memory_order_release);
    weir_lock_acquire(&stock->cache.lane->lock);
    if (!stock->oldest_pending || epoch < stock->oldest_pending->tag) {
        stock->newest_pending = stock->oldest_pending ? stock->newest_pending : block;
        weir_block_push(&stock->oldest_pending, block);
    } else {
        block->next = NULL;
        stock->newest_pending = stock->newest_pending->next = block;
    }
    stock->pending_epoch = weir_max(stock->pending_epoch, epoch);
    size_t pending = atomic_load_explicit(&stock->pending_bytes, memory_order_relaxed);
    atomic_store_explicit(&stock->pending_bytes, pending + block->size, memory_order_relaxed);
    if (!stock->cache.is_offered)
        weir_stock_set_offered(stock, true);
    weir_lock_release(&stock->cache.lane->lock);
}

static void put(weir_cache *cache, weir_block *block, uint64_t epoch)
{
    weir_lock_acquire(&cache->lane->lock);
    weir_cache_put(cache, block, weir_max(epoch, cache->newest_epoch));
    cache->arrivals++;
    if (!cache->is_offered && cache != cache->arena->clean)
        weir_stock_set_offered(weir_stock_of(cache), true);
    weir_lock_release(&cache->lane->lock);
}

/* Drops the uses that the home's own order covers, and gives the latest of their epochs. */
static uint64_t drop_covered_uses(weir_block *block, const weir_lane *home_lane)
{
    uint64_t epoch = 0;
    for (weir_use **link = &block->uses; *link;) {
        if ((*link)->moment.lane == home_lane)
            epoch = weir_max(epoch, weir_use_remove(link).epoch);
        else if (weir_moment_passed((*link)->moment))
            weir_use_remove(link);
        else
            link = &(*link)->next;
    }
    return epoch;
}

void weir_block_send_home(weir_block *block, weir_moment after)
{
    weir_cache *home = weir_block_home(block);
    weir_arena *arena = home->arena;
    uint64_t home_epoch = block->uses ? drop_covered_uses(block, home->lane) : 0;
    if (after.lane == home->lane)
        home_epoch = weir_max(home_epoch, after.epoch);
    bool waits = after.lane && after.lane != home->lane && !weir_moment_passed(after);
    if (!waits && !block->uses) {
        put(home, block, home_epoch);
        return;
    }
    if (home_epoch > 0) {
        weir_lock_acquire(&home->lane->lock);
        home->newest_epoch = weir_max(home->newest_epoch, home_epoch);
        weir_lock_release(&home->lane->lock);
    }
    after = waits ? after : block->uses->moment;
    weir_stock *stock =
        after.lane == arena->streamless->cache.lane ? arena->streamless : weir_arena_stock_on(arena, after.lane);
    if (stock) {
        enqueue(stock, block, after.epoch);
    } else { /* The host is out of memory. A use brings the block back here at the next look, or else a device's wait.
              */
        weir_lane *all = arena->streamless->cache.lane;
        bool noted = !waits || weir_use_add(block, after);
        enqueue(arena->streamless, block, noted ? 0 : atomic_load(&all->epoch));
    }
}

void weir_home_count_free(weir_cache *home, size_t requested)
{
    weir_lock_acquire(&home->lane->lock);
    weir_cache_count_free(home, requested);
    weir_lock_release(&home->lane->lock);
}

/* Removes the oldest pending blocks for as long as `is_due` agrees. */
static weir_block *dequeue(weir_stock *stock, bool (*is_due)(const weir_stock *, const weir_block *))
{
    weir_block *list = NULL;
    size_t bytes = 0;
    weir_lock_acquire(&stock->cache.lane->lock);
    while (stock->oldest_pending && is_due(stock, stock->oldest_pending)) {
        bytes += stock->oldest_pending->size;
        weir_block_push(&list, weir_block_pop(&stock->oldest_pending));
    }
    atomic_fetch_sub_explicit(&stock->pending_bytes, bytes, memory_order_relaxed);
    weir_lock_release(&stock->cache.lane->lock);
    return list;
}

static weir_block *leave_queue(weir_block **list)
{
    weir_block *block = weir_block_pop(list);
    atomic_fetch_sub_explicit(&weir_stock_of(weir_block_home(block))->away_bytes, block->size, memory_order_relaxed);
    return block;
}

static bool is_finished(const weir_stock *stock, const weir_block *block)
{
    return block->tag <= weir_lane_completed(stock->cache.lane);
}

bool weir_stock_send_on(weir_stock *stock)
{
    weir_lock *lock = &stock->cache.arena->lock;
    if (atomic_load_explicit(&stock->pending_bytes, memory_order_relaxed) == 0)
        return false;
    weir_lock_acquire(lock);
    weir_block *list = dequeue(stock, is_finished);
    bool any = list != NULL;
    while (list)
        weir_block_send_home(leave_queue(&list), WEIR_NO_MOMENT);
    weir_lock_release(lock);
    return any;
}

static bool is_from_clean(const weir_stock *stock, const weir_block *block)
{
    return weir_block_home(block) == stock->cache.arena->clean && !block->uses;
}

static bool is_any(const weir_stock *stock, const weir_block *block)
{
    return stock && block;
}

static bool has_finished_with_all(weir_cache *home)
{
    weir_lock_acquire(&home->lane->lock);
    bool finished = weir_moment_passed((weir_moment){home->lane, home->newest_epoch});
    weir_lock_release(&home->lane->lock);
    return finished;
}

bool weir_stock_adopt(weir_stock *stock, bool from_any_home)
{
    weir_lock *lock = &stock->cache.arena->lock;
    bool any = false;
    if (atomic_load_explicit(&stock->pending_bytes, memory_order_relaxed) == 0)
        return false;
    weir_lock_acquire(lock);
    for (weir_block *list = dequeue(stock, from_any_home ? is_any : is_from_clean); list;) {
        weir_block *block = leave_queue(&list);
        weir_moment freed = {stock->cache.lane, block->tag};
        if (has_finished_with_all(weir_block_home(block))) {
            weir_block_set_holder(block, &stock->cache);
            any = true;
        }
        weir_block_send_home(block, freed);
    }
    weir_lock_release(lock);
    return any;
}

void weir_stock_clear(weir_stock *stock)
{
    for (weir_block *block; (block = weir_block_pop(&stock->oldest_pending));)
        weir_uses_drop(block);
    atomic_store(&stock->pending_bytes, 0);
    atomic_store(&stock->away_bytes, 0);
    weir_cache_clear(&stock->cache);
    weir_stock_set_offered(stock, false);
}
