#include "lib/buffer/spill.h"

#include "lib/backend/backend.h"
#include "lib/base/status.h"
#include "lib/buffer/counters.h"
#include "lib/buffer/update.h"

atomic_uint_fast64_t weir_spill_clock;

typedef struct {
    const weir_arena *arena;
    bool own_limit_binds; /* Then the buffers of other arenas are no help. */
    uint64_t used_after;  /* Passes over victims that could not be spilled. */
} search;

static bool would_help(const search *wanted, const weir_store *store)
{
    const weir_arena *arena = store->arenas[WEIR_SIDE_DEVICE];
    return atomic_load(&store->offered) && atomic_load(&store->last_use) >= wanted->used_after &&
           (arena == wanted->arena || (arena->device == wanted->arena->device && !wanted->own_limit_binds));
}

/* Returns the least recently used store, locked. Whoever has an offered store's lock needs no device memory, so trying
 * again always ends. */
static weir_store *lock_victim(const search *wanted, bool *waited)
{
    for (unsigned round = 0;; weir_back_off(&round)) {
        weir_store *oldest = NULL;
        for (weir_store *store = weir_stores_lock(); store; store = store->next) {
            if (would_help(wanted, store) &&
                (!oldest || atomic_load(&store->last_use) < atomic_load(&oldest->last_use)))
                oldest = store;
        }
        bool locked = oldest && weir_lock_try(&oldest->lock);
        weir_stores_unlock();
        if (!oldest || (locked && would_help(wanted, oldest)))
            return oldest;
        if (locked)
            weir_store_unlock(oldest, WEIR_OK);
        *waited = true;
    }
}

weir_status weir_store_spill(weir_store *store, void *stream)
{
    size_t capacity = store->memory[WEIR_SIDE_DEVICE].capacity;
    WEIR_TRY(weir_store_evacuate(store, WEIR_SIDE_DEVICE, stream));
    atomic_fetch_add(&weir_buffer_counters[WEIR_SPILLS], 1);
    atomic_fetch_add(&weir_buffer_counters[WEIR_SPILLED_BYTES], capacity);
    /* The owner never sees this copy, so it cannot order a write through a kept host pointer after it. */
    return weir_history_await(&store->memory[WEIR_SIDE_HOST].history, WEIR_EVERY_BYTE, false);
}

weir_status weir_spill_for(weir_arena *arena, size_t bytes, bool *helped)
{
    size_t room;
    const weir_ledger *tightest = weir_ledger_tightest(&arena->supply.ledger, &room);
    search wanted = {arena, tightest == &arena->supply.ledger && room < bytes, 0};
    *helped = false;
    if (bytes > weir_ledger_read(tightest).limit)
        return WEIR_OK;

    /* If it had to wait, another thread may have just spilled or destroyed a buffer. */
    bool waited = false;
    size_t spilled = 0;
    size_t needed = weir_max(weir_excess(bytes, weir_arena_usage(arena).reusable_bytes), 1);
    for (weir_store *victim; spilled < needed && (victim = lock_victim(&wanted, &waited));) {
        size_t capacity = victim->memory[WEIR_SIDE_DEVICE].capacity;
        wanted.used_after = atomic_load(&victim->last_use) + 1;
        weir_status status = weir_store_unlock(victim, weir_store_spill(victim, WEIR_STREAM_LEGACY));
        /* A fault of the driver must not pass for a lack of memory. Other failures are this victim's alone. */
        if (status == WEIR_ERR_BACKEND)
            return status;
        spilled += status == WEIR_OK ? capacity : 0;
    }
    *helped = spilled > 0 || waited;
    return WEIR_OK;
}
