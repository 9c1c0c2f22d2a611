#include "lib/arena/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/status.h"
#include "lib/base/tree.h"

weir_arena_hooks weir_hooks;

static weir_lock list_lock = {.rank = WEIR_RANK_ARENA_LIST};
static weir_arena *arenas;
static atomic_uint_fast64_t opened_so_far;

/* A lane's tree holds the address of each stock's `arena`. */
static int compare_arenas(const void *a, const void *b)
{
    return weir_compare((uintptr_t) * (weir_arena *const *)a, (uintptr_t) * (weir_arena *const *)b);
}

/* Whoever sizes the segments by hand expects every request to be served from them. */
static bool has_budget(const weir_arena *arena)
{
    const weir_arena_config *config = &arena->config;
    return config->pooling && config->release && config->initial == 0 && config->segment_step == WEIR_SMALL_SEGMENT &&
           !weir_arena_maps_pages(arena);
}

/* With the lane's lock. */
static weir_stock *add_stock(weir_arena *arena, weir_lane *lane)
{
    weir_stock *stock = weir_metadata_allocate(sizeof *stock);
    if (!stock)
        return NULL;
    stock->cache.lane = lane;
    stock->cache.arena = arena;
    stock->cache.heap.budget = has_budget(arena) ? &arena->budget : NULL;
    if (lane != &arena->clean_lane && !tsearch(&stock->cache.arena, &lane->caches, compare_arenas)) {
        free(stock);
        return NULL;
    }
    stock->next = atomic_load(&arena->stocks);
    while (!atomic_compare_exchange_weak(&arena->stocks, &stock->next, stock))
        continue;
    return stock;
}

weir_stock *weir_arena_stock_on(weir_arena *arena, weir_lane *lane)
{
    weir_stock *stock = atomic_load(&lane->quick_cache);
    if (WEIR_LIKELY(stock && stock->cache.arena == arena))
        return stock;
    weir_lock_acquire(&lane->lock);
    char *found = weir_tree_find(&lane->caches, &arena, compare_arenas);
    stock = found ? (weir_stock *)(found - offsetof(weir_stock, cache.arena)) : add_stock(arena, lane);
    if (stock && arena->kind == WEIR_DEVICE && arena->name[0] == '\0' && arena->device == lane->device)
        lane->quick_cache = stock;
    weir_lock_release(&lane->lock);
    return stock;
}

static void free_stock(weir_stock *stock)
{
    weir_lane *lane = stock->cache.lane;
    weir_lock_acquire(&lane->lock);
    tdelete(&stock->cache.arena, &lane->caches, compare_arenas);
    if (lane->quick_cache == stock)
        lane->quick_cache = NULL;
    weir_lock_release(&lane->lock);
    weir_cache_clear(&stock->cache);
    free(stock);
}

static weir_lane *streamless_lane(weir_arena *arena)
{
    bool one_user = arena->kind == WEIR_DEVICE && !arena->config.peer_access;
    return one_user ? weir_device_lane(arena->device) : weir_all_devices_lane();
}

static void free_arena(weir_arena *arena)
{
    for (weir_stock *stock = atomic_load(&arena->stocks), *next; stock; stock = next) {
        next = stock->next;
        free_stock(stock);
    }
    weir_watchers_close(&arena->supply.watchers);
    weir_settings_release(&arena->creation);
    free(arena);
}

/* Options take no note of case, so no two names may differ only in that. */
static weir_arena *find_locked(const char *name)
{
    weir_arena *arena = *name ? arenas : NULL;
    while (arena && (arena->leaving || strcasecmp(arena->name, name) != 0))
        arena = arena->next;
    return arena;
}

static weir_status add_to_list(weir_arena *arena)
{
    weir_lock_acquire(&list_lock);
    bool taken = find_locked(arena->name) != NULL;
    if (!taken) {
        arena->next = arenas;
        arenas = arena;
    }
    weir_lock_release(&list_lock);
    if (taken)
        return weir_fail(WEIR_ERR_INVALID, "an arena named '%s' exists; choose another name", arena->name);
    return WEIR_OK;
}

void weir_arena_adopt_staged(weir_arena *arena)
{
    weir_arena_config *staged = &arena->staged;
    staged->cache_limit = !staged->release ? WEIR_UNLIMITED : staged->pooling ? staged->cache_limit : 0;
    for (const weir_option *option = weir_options; option->name; option++) {
        if (option->live)
            __atomic_store_n((size_t *)weir_option_field(option, &arena->config), weir_option_value(option, staged),
                             __ATOMIC_RELAXED);
    }
}

/* Two updates can cross, so each checks its inputs again. */
void weir_arena_note_held_bytes(weir_arena *arena)
{
    size_t held;
    size_t cache_limit;
    do {
        cache_limit = WEIR_LIVE_OPTION(&arena->config, cache_limit);
        held = weir_supply_held(&arena->supply);
        if (weir_arena_sheds(arena) != (held > cache_limit))
            atomic_store(&arena->sheds, held > cache_limit);
    } while (held != weir_supply_held(&arena->supply) || cache_limit != WEIR_LIVE_OPTION(&arena->config, cache_limit));
}

weir_status weir_arena_open(weir_scope scope, const weir_config *process, const weir_arena_config *config, void *home,
                            const weir_upstream *upstream, weir_arena **opened)
{
    weir_arena *arena = weir_metadata_allocate(sizeof *arena);
    if (!arena)
        return weir_fail_metadata();
    snprintf(arena->name, sizeof arena->name, "%s", scope.name);
    arena->kind = (weir_kind)scope.kind;
    arena->device = scope.device;
    arena->nonblocking = process->nonblocking;
    arena->config = arena->staged = *config;
    arena->config.initial = config->pooling ? config->initial : 0;
    weir_arena_adopt_staged(arena);
    atomic_store(&arena->home, home);
    arena->serial = atomic_fetch_add(&opened_so_far, 1) + 1;
    arena->lock.rank = WEIR_RANK_ARENA;
    TAILQ_INIT(&arena->offers.stocks);
    arena->supply = (weir_supply){.kind = arena->kind,
                                  .device = arena->device,
                                  .config = &arena->config,
                                  .owner = arena,
                                  .ranks_per_device = process->ranks_per_device};
    if (upstream)
        arena->supply.origin.upstream = *upstream;
    weir_supply_open(&arena->supply, *scope.name ? config->limit : WEIR_UNLIMITED);
    weir_lane_init(&arena->clean_lane, WEIR_LANE_CLEAN, arena->device);
    arena->clean = (weir_cache *)add_stock(arena, &arena->clean_lane);
    arena->streamless =
        arena->kind == WEIR_HOST ? weir_stock_of(arena->clean) : weir_arena_stock_on(arena, streamless_lane(arena));

    weir_status status = arena->clean && arena->streamless ? add_to_list(arena) : weir_fail_metadata();
    if (status == WEIR_OK)
        *opened = arena;
    else
        free_arena(arena);
    return status;
}

void weir_arena_close(weir_arena *arena)
{
    weir_lock_acquire(&list_lock);
    arena->leaving = true;
    for (unsigned round = 0; arena->visitors > 0;) {
        weir_lock_release(&list_lock);
        weir_back_off(&round);
        weir_lock_acquire(&list_lock);
    }
    weir_arena **link = &arenas;
    while (*link != arena)
        link = &(*link)->next;
    *link = arena->next;
    weir_lock_release(&list_lock);
    free_arena(arena);
}

weir_arena *weir_arena_visit_next(weir_arena *current)
{
    weir_lock_acquire(&list_lock);
    weir_arena *next = current ? current->next : arenas;
    while (next && next->leaving)
        next = next->next;
    if (next)
        next->visitors++;
    if (current)
        current->visitors--;
    weir_lock_release(&list_lock);
    return next;
}

weir_arena *weir_arena_visit_named(const char *name)
{
    weir_lock_acquire(&list_lock);
    weir_arena *arena = find_locked(name);
    if (arena)
        arena->visitors++;
    weir_lock_release(&list_lock);
    return arena;
}

void weir_arena_begin_visit(weir_arena *arena)
{
    weir_lock_acquire(&list_lock);
    arena->visitors++;
    weir_lock_release(&list_lock);
}

void weir_arena_end_visit(weir_arena *arena)
{
    weir_lock_acquire(&list_lock);
    arena->visitors--;
    weir_lock_release(&list_lock);
}

void weir_cache_lock_with_clean(weir_cache *cache)
{
    if (cache != cache->arena->clean)
        weir_lock_acquire(&cache->lane->lock);
    weir_lock_acquire(&cache->arena->clean_lane.lock);
}

void weir_cache_unlock_with_clean(weir_cache *cache)
{
    weir_lock_release(&cache->arena->clean_lane.lock);
    if (cache != cache->arena->clean)
        weir_lock_release(&cache->lane->lock);
}

weir_usage weir_arena_usage(weir_arena *arena)
{
    weir_usage usage = {.pending_bytes = atomic_load(&arena->quarantined_bytes)};
    WEIR_EACH_STOCK(stock, arena)
    {
        const weir_cache *cache = &stock->cache;
        weir_lock_acquire(&cache->lane->lock);
        usage.pending_bytes += atomic_load(&stock->pending_bytes);
        usage.reusable_bytes += cache->idle_bytes;
        usage.allocations += cache->allocations;
        usage.frees += cache->frees;
        usage.live_bytes += cache->live_bytes;
        weir_lock_release(&cache->lane->lock);
    }
    usage.captured_bytes = atomic_load(&arena->captured_bytes);
    return usage;
}

size_t weir_arena_pending_limit(const weir_arena *arena)
{
    size_t chosen = WEIR_LIVE_OPTION(&arena->config, pending_limit);
    return chosen != WEIR_AUTO ? chosen
                               : weir_max(WEIR_LEAST_PENDING, weir_supply_held(&arena->supply) / WEIR_PENDING_SHARE);
}
