/* arena.h: the memory of one kind on one device: its supply, and a stock for each lane that has used it.
 *
 * Invariant: every block of its segments is live, idle in a cache, pending in a stock, a slab's span, held by a graph
 * or by the quarantine, or unmapped.
 * Lock: `lock` is held while blocks pass from one stock to another's cache, and guards the growth's memory of demand.
 * The fast paths never take it. */
#pragma once

#include "lib/cache/cache.h"
#include "lib/config/settings.h"
#include "lib/stream/fence.h"
#include "lib/supply/supply.h"

/* What an arena has on one lane: a cache, and the freed blocks of any home that wait for the lane's work. Only device
 * memory on a stream, and the clean stock, ever use the cache. pending.c writes the rest, under the lane's lock. */
typedef struct weir_stock {
    weir_cache cache;
    weir_block *oldest_pending; /* Each has its epoch as its tag. */
    weir_block *newest_pending;
    uint64_t pending_epoch; /* None has a later one. */
    atomic_size_t pending_bytes;
    atomic_size_t away_bytes;             /* Pending anywhere, and with this as their home. */
    _Atomic(struct weir_stock *) awaited; /* Where the latest of those went. */
    size_t reported_live;
    uint64_t searched_epoch; /* Others have taken what was finished up to the one before this. */
    uint64_t unwanted_frees; /* These two are for tolerance.h. */
    size_t stranded_bytes;
    TAILQ_ENTRY(weir_stock) offer;
    struct weir_stock *next;
} weir_stock;

/* The stocks that may have something for others, and about how much is live in all. pending.c writes it. */
typedef struct {
    weir_lock lock;
    size_t count;
    TAILQ_HEAD(, weir_stock) stocks;
    atomic_size_t live_bytes;
} weir_offers;

/* What growth.c remembers. */
typedef struct {
    size_t peak;
    size_t released_since_peak;
    bool repeats; /* The program has shown that it repeats itself since the peak last rose. */
    unsigned growths_since_peak;
    unsigned low_growths;
    size_t outgrown_bytes; /* That could not go without a wait, in segments below the next. */
    size_t outgrown_below;
    atomic_bool took_initial;
    atomic_bool is_crowded; /* More than half the capacity was held after the last growth. */
} weir_demand;

/* What the thread of release_after knows of an arena. */
typedef struct {
    uint64_t calls;
    size_t captured_bytes; /* Falls with no call when a graph goes. */
    uint64_t since;
    bool has_work;
} weir_idleness;

/* The padding keeps what the fast paths read away from what the slow paths write. */
struct weir_arena {         // NOLINT(clang-analyzer-optin.performance.Padding)
    atomic_bool sheds;      /* More is held than may lie idle, so calls leave the fast paths. */
    atomic_bool frees_wait; /* See pacing.h. */
    bool nonblocking;
    weir_kind kind;
    int device;
    weir_cache *clean;      /* Blocks that no queued work uses. */
    weir_stock *streamless; /* Blocks from weir_free. */
    _Atomic(void *) home;   /* The home stream, or NULL for none. */
    uint64_t serial;
    weir_arena_config config; /* Read the live options through WEIR_LIVE_OPTION, and the limit from a ledger. */
    char name[WEIR_MAX_ARENA_NAME + 1];

    _Alignas(WEIR_CACHE_LINE) weir_budget budget;
    _Alignas(WEIR_CACHE_LINE) weir_lock lock;
    _Atomic(weir_stock *) stocks; /* Only grows, so it can be walked with no lock. */
    uint64_t departures;          /* See pending.h. */
    weir_offers offers;
    weir_demand demand;
    weir_supply supply;
    _Atomic(struct weir_reservation *) reservations; /* For growth=vmm. Only grows, as the list of stocks does. */
    atomic_size_t captured_bytes;
    atomic_size_t quarantined_bytes;
    atomic_size_t stranded_bytes;  /* See tolerance.h. */
    atomic_size_t pending_at_miss; /* See pacing.h. */
    atomic_int releasers;          /* Threads that are giving memory back. Negative while none may begin. */
    atomic_size_t buffers;         /* Buffers that will take a side from here. */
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

/* How the layers above hear of what happens here. The runtime sets them all before it opens an arena. */
typedef struct {
    void (*segment_added)(const weir_arena *arena, void *base, size_t bytes);
    void (*segment_dropped)(const void *base);
    void (*block_dropped)(weir_block *block); /* It was live, and its segment is about to go. */
    void (*end_cut_off)(const weir_block *block, const weir_block *end, const void *stream);
    void (*park)(weir_block *block); /* weir_graph_park. */
    /* Empties the quarantine of what it can. False if blocks remain there. */
    bool (*give_way)(const weir_arena *arena, bool waits);
    /* Sets the message for a request that does not fit. */
    weir_status (*fail)(weir_arena *arena, size_t bytes);
    /* Asks the buffers for memory. `*helped` says whether to try again. */
    weir_status (*rescue)(weir_arena *arena, size_t bytes, bool *helped);
} weir_arena_hooks;

extern WEIR_HIDDEN weir_arena_hooks weir_hooks;

#define WEIR_EACH_STOCK(stock, arena)                                                                                  \
    for (weir_stock * (stock) = atomic_load(&(arena)->stocks); (stock); (stock) = (stock)->next)

/* `scope.name` is empty for a default arena. Any kind but WEIR_HOST needs the lanes to be open. `config` has no
 * percentages. `upstream` is NULL for the driver. */
weir_status weir_arena_open(weir_scope scope, const weir_config *process, const weir_arena_config *config, void *home,
                            const weir_upstream *upstream, weir_arena **arena);

/* Takes the live options from `staged`. */
void weir_arena_adopt_staged(weir_arena *arena);

/* Brings `sheds` up to date. */
void weir_arena_note_held_bytes(weir_arena *arena);

/* Frees the record of an arena that has no segments, once nobody is visiting it. */
void weir_arena_close(weir_arena *arena);

/* Walks all arenas, keeping the current one from being closed. NULL starts the walk, and ends it. */
weir_arena *weir_arena_visit_next(weir_arena *current);

/* Starts a visit to a named arena. NULL if there is none. */
weir_arena *weir_arena_visit_named(const char *name);
void weir_arena_begin_visit(weir_arena *arena);
void weir_arena_end_visit(weir_arena *arena);

/* The arena's stock on a lane, whose lock the caller does not hold. NULL if the host is out of memory. */
weir_stock *weir_arena_stock_on(weir_arena *arena, weir_lane *lane);

/* Not for the cache of a capture. */
WEIR_INLINE weir_stock *weir_stock_of(weir_cache *cache)
{
    return (weir_stock *)cache;
}

/* The cache that serves a request: the stream's if stream order is enough for this kind, or else the clean one.
 * `lane` is NULL for no stream. */
WEIR_INLINE weir_cache *weir_arena_own_cache(weir_arena *arena, weir_lane *lane)
{
    return lane && arena->kind == WEIR_DEVICE ? (weir_cache *)weir_arena_stock_on(arena, lane) : arena->clean;
}

/* These take and release the locks of a cache and of its arena's clean one, which may be the same. */
void weir_cache_lock_with_clean(weir_cache *cache);
void weir_cache_unlock_with_clean(weir_cache *cache);

/* With no call in progress, held bytes = live + rounding + reusable + pending + captured. */
typedef struct {
    size_t live_bytes;
    size_t reusable_bytes; /* Idle, and at least one stream may have it at once. */
    size_t pending_bytes;  /* Idle, but nobody may have it before a fence. */
    size_t captured_bytes;
    uint64_t allocations;
    uint64_t frees;
} weir_usage;

/* Stocks are read in turn, so calls in progress can skew the figures. */
weir_usage weir_arena_usage(weir_arena *arena);

/* How much may be pending before a call waits. */
size_t weir_arena_pending_limit(const weir_arena *arena);

WEIR_INLINE bool weir_arena_sheds(const weir_arena *arena)
{
    return atomic_load_explicit(&arena->sheds, memory_order_relaxed);
}

WEIR_INLINE bool weir_arena_maps_pages(const weir_arena *arena)
{
    return arena->config.growth == WEIR_GROWTH_VMM && arena->config.pooling;
}

WEIR_INLINE bool weir_arena_takes_slot(const weir_arena *arena, size_t bytes, size_t alignment)
{
    return weir_round_up(bytes, alignment) <= WEIR_MAX_SLOT && alignment <= WEIR_MAX_SLOT_ALIGNMENT &&
           arena->config.pooling;
}

/* Which settings reach the arena. */
WEIR_INLINE weir_scope weir_arena_scope(const weir_arena *arena)
{
    return (weir_scope){(int)arena->kind, arena->device, arena->name, &arena->creation};
}
