#include "lib/arena/pending.h"

#include "lib/arena/tolerance.h"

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

/* With the lane's lock. It is after the lane's work on any block that is to come home, but for what its uses name. */
static uint64_t homecoming_epoch(const weir_cache *home)
{
    return weir_min(home->newest_epoch, weir_lane_horizon(home->lane));
}

static void put(weir_cache *cache, weir_block *block, uint64_t epoch)
{
    weir_lock_acquire(&cache->lane->lock);
    weir_cache_put(cache, block, weir_max(epoch, homecoming_epoch(cache)));
    cache->arrivals++;
    if (block->tag <= weir_lane_completed(cache->lane))
        weir_stock_of(cache)->searched_epoch = 0;
    if (!cache->is_offered && cache != cache->arena->clean)
        weir_stock_set_offered(weir_stock_of(cache), true);
    weir_lock_release(&cache->lane->lock);
}

void weir_block_queue(weir_block *block, weir_moment moment)
{
    weir_arena *arena = weir_block_home(block)->arena;
    weir_lane *all = arena->streamless->cache.lane;
    weir_stock *stock = moment.lane == all ? arena->streamless : weir_arena_stock_on(arena, moment.lane);
    if (stock)
        enqueue(stock, block, moment.epoch);
    else /* The host is out of memory. A use brings the block back here at the next look, or else a device's wait. */
        enqueue(arena->streamless, block, weir_use_add(block, moment) ? 0 : atomic_load(&all->epoch));
}

/* The home's own order covers the uses on its lane, so they end up in the tag. */
static void forward(weir_block *block, weir_moment after)
{
    weir_cache *home = weir_block_home(block);
    if (after.lane && after.lane != home->lane && !weir_moment_passed(after)) {
        weir_block_queue(block, after);
        return;
    }
    uint64_t epoch = after.lane && after.lane == home->lane ? after.epoch : 0;
    if (block->uses)
        weir_uses_prune(block);
    const weir_use *foreign = block->uses;
    if (foreign && foreign->moment.lane == home->lane)
        foreign = foreign->next;
    if (!foreign) {
        put(home, block, block->uses ? weir_max(epoch, weir_use_remove(&block->uses).epoch) : epoch);
        return;
    }
    weir_lock_acquire(&home->lane->lock);
    home->newest_epoch = weir_max(home->newest_epoch, epoch);
    weir_lock_release(&home->lane->lock);
    weir_block_queue(block, foreign->moment);
}

static bool comes_after(const weir_lane *later, const weir_lane *lane)
{
    return later == lane || (later && (later->type == WEIR_LANE_ALL_DEVICES ||
                                       (later->type == WEIR_LANE_DEVICE && later->device == lane->device)));
}

void weir_block_send_home(weir_block *block, weir_moment after)
{
    weir_moment last = weir_block_last_use(block);
    if (!comes_after(after.lane, last.lane) && weir_moment_is_beyond_horizon(last) && !weir_use_add(block, last))
        after = (weir_moment){weir_all_devices_lane(), atomic_load(&weir_all_devices_lane()->epoch)};
    forward(block, after);
}

/* For a block that has left a queue. */
static void resume(weir_block *block, weir_moment after)
{
    if (weir_block_has(block, WEIR_BLOCK_CAPTURED))
        weir_hooks.park(block);
    else
        forward(block, after);
}

void weir_home_count_free(weir_cache *home, size_t requested)
{
    weir_lock_acquire(&home->lane->lock);
    weir_cache_count_free(home, requested);
    weir_lock_release(&home->lane->lock);
}

/* With the arena's lock. Removes the oldest pending blocks for as long as `is_due` agrees. */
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
    stock->cache.arena->departures += list != NULL;
    return list;
}

uint64_t weir_arena_departures(weir_arena *arena)
{
    weir_lock_acquire(&arena->lock);
    uint64_t departures = arena->departures;
    weir_lock_release(&arena->lock);
    return departures;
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
        resume(leave_queue(&list), WEIR_NO_MOMENT);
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
    bool finished = weir_moment_passed((weir_moment){home->lane, homecoming_epoch(home)});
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
        if (!weir_block_has(block, WEIR_BLOCK_CAPTURED) && has_finished_with_all(weir_block_home(block))) {
            weir_block_set_holder(block, &stock->cache);
            any = true;
        }
        resume(block, freed);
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
    weir_stock_note_wanted(stock);
    weir_stock_set_offered(stock, false);
}
