#include "lib/arena/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/status.h"
#include "lib/stream/streamless.h"

static weir_lock list_lock;
static weir_arena *arenas;
static atomic_uint_fast64_t opened_so_far;

static weir_cache *add_cache(weir_arena *arena, weir_lane *lane, bool reusable)
{
    weir_cache *cache = weir_cache_create(lane, arena, reusable);
    if (cache) {
        cache->next_in_arena = atomic_load(&arena->caches);
        atomic_store(&arena->caches, cache);
    }
    return cache;
}

static weir_lane *streamless_lane(weir_arena *arena)
{
    if (arena->kind == WEIR_HOST)
        return &arena->clean_lane;
    bool one_user = arena->kind == WEIR_DEVICE && !arena->config.peer_access;
    return one_user ? weir_device_lane(arena->device) : weir_all_devices_lane();
}

static void free_arena(weir_arena *arena)
{
    for (weir_cache *cache = atomic_load(&arena->caches), *next; cache; cache = next) {
        next = cache->next_in_arena;
        weir_cache_destroy(cache);
    }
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

weir_status weir_arena_open(const char *name, weir_kind kind, int device, const weir_arena_config *config,
                            bool nonblocking, void *home, weir_arena **opened)
{
    weir_arena *arena = weir_metadata_allocate(sizeof *arena);
    if (!arena)
        return weir_fail_metadata();
    snprintf(arena->name, sizeof arena->name, "%s", name);
    arena->kind = kind;
    arena->device = device;
    arena->nonblocking = nonblocking;
    arena->config = *config;
    atomic_store(&arena->home, home);
    arena->serial = atomic_fetch_add(&opened_so_far, 1) + 1;
    arena->config.initial = config->pooling ? config->initial : 0;
    arena->staged = *config;
    weir_arena_adopt_staged(arena);
    /* A default arena's limit is its kind's, which the shared ledgers enforce. */
    arena->ledger =
        (weir_ledger){.parent = weir_shared_ledger(kind, device), .limit = *name ? config->limit : WEIR_UNLIMITED};
    atomic_store(&arena->side_has_room, weir_arena_uses_side_segments(arena));
    weir_arena_set_detour(arena, WEIR_DETOUR_FENCE, nonblocking);
    weir_lane_init(&arena->clean_lane, WEIR_LANE_CLEAN, device);
    arena->clean = add_cache(arena, &arena->clean_lane, true);
    arena->streamless = add_cache(arena, streamless_lane(arena), false);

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

static weir_cache *find_cache(weir_arena *arena, weir_lane *lane)
{
    weir_lock_acquire(&lane->lock);
    weir_cache *cache = weir_cache_find(lane, arena);
    if (cache && cache->reusable && arena->name[0] == '\0' && arena->device == lane->device)
        lane->device_cache = cache;
    weir_lock_release(&lane->lock);
    return cache;
}

weir_cache *weir_arena_cache_on(weir_arena *arena, weir_lane *lane)
{
    weir_cache *cache = atomic_load(&lane->device_cache);
    if (!cache || cache->arena != arena)
        cache = find_cache(arena, lane);
    if (WEIR_LIKELY(cache))
        return cache;
    weir_lock_acquire(&arena->lock);
    cache = find_cache(arena, lane);
    /* Stream order does not protect memory that the host can touch. */
    if (!cache && add_cache(arena, lane, arena->kind == WEIR_DEVICE))
        cache = find_cache(arena, lane);
    weir_lock_release(&arena->lock);
    return cache;
}

void weir_arena_set_detour(weir_arena *arena, unsigned detour, bool taken)
{
    if (taken)
        atomic_fetch_or(&arena->detours, detour);
    else
        atomic_fetch_and(&arena->detours, ~detour);
}
