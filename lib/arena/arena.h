/* arena.h: the memory of one kind on one device: its segments, and a cache for each lane that has freed into it.
 *
 * Invariant: every block of its segments is live, in one of its caches, a slab's span, a hole, or captured.
 * Lock: `lock` guards the segment list and additions to the cache list. It is also held while blocks move between two
 * streams' caches, and during sweeps. The fast paths never take it. */
#pragma once

#include "lib/arena/ledger.h"
#include "lib/config/settings.h"
#include "lib/heap/segment.h"
#include "lib/stream/cache.h"
#include "lib/stream/fence.h"

/* Reasons for calls to leave the fast path. */
enum {
    WEIR_DETOUR_FENCE = 1,  /* Every free records its own fence. */
    WEIR_DETOUR_SHED = 2,   /* More is held than may lie idle. */
    WEIR_DETOUR_FRUGAL = 4, /* Free memory is stranded near the limit, so idle segments are not split. */
    WEIR_DETOURS_OF_FREE = WEIR_DETOUR_FENCE | WEIR_DETOUR_SHED,
    WEIR_DETOURS_OF_ALLOCATION = WEIR_DETOUR_SHED | WEIR_DETOUR_FRUGAL
};

/* What the thread of idle.h knows of an arena. */
typedef struct {
    uint64_t calls;
    size_t captured_bytes; /* Falls with no call when a graph goes. */
    uint64_t since;
    bool has_work;
} weir_idleness;

/* The padding keeps what the fast paths read away from what the slow paths write. */
struct weir_arena { // NOLINT(clang-analyzer-optin.performance.Padding)
    atomic_uint detours;
    atomic_bool side_has_room; /* Another side segment may be taken. */
    weir_kind kind;
    int device;
    bool nonblocking;
    weir_cache *clean;      /* Blocks that no queued work uses. */
    weir_cache *streamless; /* Blocks from weir_free. */
    _Atomic(void *) home;   /* The home stream, or NULL for none. */
    uint64_t serial;
    weir_arena_config config; /* Read the live options through WEIR_LIVE_OPTION, and the limit from a ledger. */
    char name[WEIR_MAX_ARENA_NAME + 1];

    _Alignas(WEIR_CACHE_LINE) weir_lock lock;
    _Atomic(weir_cache *) caches; /* Only grows, so it can be walked with no lock. */
    weir_segment *segments;
    _Atomic(struct weir_reservation *) reservations; /* For growth=vmm. Only grows, as the cache list does. */
    atomic_bool took_initial;
    atomic_size_t side_bytes;
    atomic_size_t record_demand; /* The most that was live or wanted at any growth. */
    atomic_size_t peak_demand;   /* The same, with no margin. */
    atomic_uint_fast64_t allocations_at_record;
    atomic_int frugal_credit;    /* Frugal placement ends when this runs out. */
    atomic_size_t repeated_size; /* Of the latest large request with no stream, and how many before it had it too. */
    atomic_uint size_repeats;
    atomic_size_t captured_bytes;
    atomic_size_t buffers; /* Buffers that will take a side from here. */
    weir_ledger ledger;

    weir_idleness idleness;

    /* These belong to the runtime's mutex. */
    weir_settings creation;
    weir_arena_config staged;

    /* These belong to the arena list. */
    unsigned visitors;
    bool leaving;
    weir_arena *next;

    weir_lane clean_lane;
    weir_heap holes; /* For these two, see reservation.h. */
    weir_heap spent;
};

#define WEIR_LIVE_OPTION(arena, field) __atomic_load_n(&(arena)->config.field, __ATOMIC_RELAXED)

#define WEIR_EACH_CACHE(cache, arena)                                                                                  \
    for (weir_cache * (cache) = atomic_load(&(arena)->caches); (cache); (cache) = (cache)->next_in_arena)

/* `name` is empty for a default arena. Any kind but WEIR_HOST needs the lanes to be open. `config` has no percentages.
 */
weir_status weir_arena_open(const char *name, weir_kind kind, int device, const weir_arena_config *config,
                            bool nonblocking, void *home, weir_arena **arena);

/* Takes the live options from `staged`. */
void weir_arena_adopt_staged(weir_arena *arena);

/* Frees the record of an arena that has no segments, once nobody is visiting it. */
void weir_arena_close(weir_arena *arena);

/* Walks all arenas, keeping the current one from being closed. NULL starts the walk, and ends it. */
weir_arena *weir_arena_visit_next(weir_arena *current);

/* Starts a visit to a named arena. NULL if there is none. */
weir_arena *weir_arena_visit_named(const char *name);
void weir_arena_begin_visit(weir_arena *arena);
void weir_arena_end_visit(weir_arena *arena);

/* The arena's cache on a lane that the caller has pinned. NULL if the host is out of memory. */
weir_cache *weir_arena_cache_on(weir_arena *arena, weir_lane *lane);

/* The cache that serves a request: the stream's if stream order is enough for this kind, or else the clean one.
 * `lane` is NULL for no stream. */
WEIR_INLINE weir_cache *weir_arena_own_cache(weir_arena *arena, weir_lane *lane)
{
    return lane && arena->kind == WEIR_DEVICE ? weir_arena_cache_on(arena, lane) : arena->clean;
}

void weir_arena_set_detour(weir_arena *arena, unsigned detour, bool taken);

WEIR_INLINE bool weir_arena_has_detour(const weir_arena *arena, unsigned detours)
{
    return (atomic_load_explicit(&arena->detours, memory_order_relaxed) & detours) != 0;
}

WEIR_INLINE bool weir_arena_side_has_room(const weir_arena *arena)
{
    return atomic_load_explicit(&arena->side_has_room, memory_order_relaxed);
}

WEIR_INLINE bool weir_arena_maps_pages(const weir_arena *arena)
{
    return arena->config.growth == WEIR_GROWTH_VMM && arena->config.pooling;
}

/* Whoever sizes the segments by hand expects every request to be served from them. */
WEIR_INLINE bool weir_arena_uses_side_segments(const weir_arena *arena)
{
    return arena->config.pooling && arena->config.initial == 0 && arena->config.segment_step == WEIR_SIDE_SEGMENT &&
           !weir_arena_maps_pages(arena);
}

WEIR_INLINE weir_fence_policy weir_arena_fences(const weir_arena *arena)
{
    return arena->nonblocking ? WEIR_PROMPT_FENCES : WEIR_ANY_FENCES;
}

WEIR_INLINE bool weir_arena_takes_slot(const weir_arena *arena, size_t bytes, size_t alignment)
{
    return weir_round_up(bytes, alignment) <= WEIR_MAX_SMALL && alignment <= WEIR_MAX_SMALL_ALIGNMENT &&
           arena->config.pooling;
}

/* Which settings reach the arena. */
WEIR_INLINE weir_scope weir_arena_scope(const weir_arena *arena)
{
    return (weir_scope){(int)arena->kind, arena->device, arena->name, &arena->creation};
}

/* The cache that a live block came from. */
WEIR_INLINE weir_cache *weir_block_origin(const weir_block *block)
{
    return weir_block_holder(block);
}
