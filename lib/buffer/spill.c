#include "lib/buffer/spill.h"

#include "lib/arena/arena.h"
#include "lib/backend/backend.h"
#include "lib/base/status.h"
#include "lib/buffer/counters.h"
#include "lib/buffer/spare.h"
#include "lib/buffer/update.h"

typedef struct {
    const weir_arena *arena;
    weir_reach reach;
    uint64_t began; /* A ticket with this turn or a later one has had its chance. */
} search;

static weir_ticket *first_untried(const search *wanted, weir_ticket_queue queue)
{
    weir_ticket *ticket = weir_queue_first(wanted->arena, wanted->reach, queue);
    return ticket && ticket->turn < wanted->began ? ticket : NULL;
}

/* A store that is busy is passed over, since whoever has its lock may be looking for room too. */
static bool trim_all(const search *wanted)
{
    bool trimmed = false;
    weir_queues_lock();
    for (weir_ticket *ticket; (ticket = first_untried(wanted, WEIR_QUEUE_SPARE));) {
        weir_store *store = ticket->store;
        weir_ticket_move(ticket, WEIR_QUEUE_SPARE, false);
        if (!weir_lock_try(&store->lock))
            continue;
        weir_queues_unlock();
        trimmed |= weir_store_trim(store, (weir_side)(ticket - store->spare_tickets), NULL);
        weir_store_unlock(store, WEIR_OK);
        weir_queues_lock();
    }
    weir_queues_unlock();
    return trimmed;
}

/* A store that is not offered leaves its queue here, and so is met only once. */
static weir_store *first_offered(const search *wanted)
{
    for (;;) {
        weir_ticket *ticket = weir_queue_first(wanted->arena, wanted->reach, WEIR_QUEUE_VICTIMS);
        ticket = ticket ? ticket : first_untried(wanted, WEIR_QUEUE_REFUSED);
        if (!ticket || atomic_load(&ticket->store->offered))
            return ticket ? ticket->store : NULL;
        weir_ticket_move(ticket, WEIR_NO_QUEUE, false);
    }
}

/* Returns the least recently used store, locked. Whoever has an offered store's lock needs no device memory, so trying
 * again always ends. */
static weir_store *lock_victim(const search *wanted, bool *waited)
{
    for (unsigned round = 0;; weir_back_off(&round)) {
        weir_queues_lock();
        weir_store *oldest = first_offered(wanted);
        bool locked = oldest && weir_lock_try(&oldest->lock);
        weir_queues_unlock();
        if (!oldest || (locked && atomic_load(&oldest->offered)))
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

static weir_status spill_and_unlock(weir_store *victim)
{
    weir_status status = weir_store_spill(victim, WEIR_STREAM_LEGACY);
    weir_queues_lock();
    weir_ticket_move(&victim->victim_ticket, status == WEIR_OK ? WEIR_NO_QUEUE : WEIR_QUEUE_REFUSED, false);
    weir_queues_unlock();
    return weir_store_unlock(victim, status);
}

weir_status weir_spill_for(weir_arena *arena, size_t bytes, bool *helped)
{
    size_t room;
    const weir_ledger *tightest = weir_ledger_tightest(&arena->supply.ledger, &room);
    *helped = false;
    if (bytes > weir_ledger_read(tightest).limit)
        return WEIR_OK;

    /* If the arena's own limit binds, the buffers of other arenas are no help. */
    weir_queues_lock();
    search wanted = {arena, tightest == &arena->supply.ledger && room < bytes ? WEIR_OF_ARENA : WEIR_OF_MEMORY,
                     weir_queues_turn()};
    weir_queues_unlock();
    *helped = trim_all(&wanted);
    if (*helped || arena->nonblocking)
        return WEIR_OK;

    /* If it had to wait, another thread may have just spilled or destroyed a buffer. */
    bool waited = false;
    size_t spilled = 0;
    size_t needed = weir_max(weir_excess(bytes, weir_arena_usage(arena).reusable_bytes), 1);
    for (weir_store *victim; spilled < needed && (victim = lock_victim(&wanted, &waited));) {
        size_t capacity = victim->memory[WEIR_SIDE_DEVICE].capacity;
        weir_status status = spill_and_unlock(victim);
        /* A fault of the driver must not pass for a lack of memory. Other failures are this victim's alone. */
        if (status == WEIR_ERR_BACKEND)
            return status;
        spilled += status == WEIR_OK ? capacity : 0;
    }
    *helped = spilled > 0 || waited;
    return WEIR_OK;
}
