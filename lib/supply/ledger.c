#include "lib/supply/ledger.h"

#include "lib/base/lock.h"
#include "lib/supply/callback.h"

static weir_lock lock;
static weir_ledger kind_ledgers[WEIR_KINDS];
static weir_ledger device_ledgers[WEIR_KINDS][WEIR_MAX_DEVICES];
static atomic_uint_fast64_t moves_begun;
static atomic_uint_fast64_t moves_ended;
static _Thread_local uint64_t own_moves;

void weir_ledgers_open(void)
{
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        kind_ledgers[kind] = (weir_ledger){.limit = WEIR_UNLIMITED};
        for (int device = 0; device < WEIR_MAX_DEVICES; device++)
            device_ledgers[kind][device] = (weir_ledger){.parent = &kind_ledgers[kind], .limit = WEIR_UNLIMITED};
    }
}

void weir_ledger_stage(weir_ledger **list, weir_ledger *ledger, size_t limit, unsigned sharers)
{
    weir_lock_acquire(&lock);
    ledger->staged_limit = limit;
    ledger->staged_sharers = sharers;
    ledger->next_staged = *list;
    *list = ledger;
    weir_lock_release(&lock);
}

const weir_ledger *weir_ledgers_commit(weir_ledger *list, size_t *excess)
{
    weir_lock_acquire(&lock);
    const weir_ledger *overfull = list;
    while (overfull && overfull->held + overfull->reserved <= overfull->staged_limit)
        overfull = overfull->next_staged;
    *excess = overfull ? overfull->held + overfull->reserved - overfull->staged_limit : 0;
    for (; !overfull && list; list = list->next_staged) {
        list->limit = list->staged_limit;
        list->sharers = list->staged_sharers;
    }
    weir_lock_release(&lock);
    return overfull;
}

weir_ledger *weir_shared_ledger(weir_kind kind, int device)
{
    return device == WEIR_NO_DEVICE ? &kind_ledgers[kind] : &device_ledgers[kind][device];
}

weir_ledger weir_ledger_read(const weir_ledger *ledger)
{
    weir_lock_acquire(&lock);
    weir_ledger copy = *ledger;
    weir_lock_release(&lock);
    return copy;
}

static size_t room_in(const weir_ledger *ledger)
{
    return ledger->limit - ledger->held - ledger->reserved;
}

static const weir_ledger *tightest_locked(const weir_ledger *ledger)
{
    const weir_ledger *tightest = ledger;
    for (; ledger; ledger = ledger->parent) {
        if (room_in(ledger) < room_in(tightest))
            tightest = ledger;
    }
    return tightest;
}

const weir_ledger *weir_ledger_tightest(const weir_ledger *ledger, size_t *room)
{
    weir_lock_acquire(&lock);
    const weir_ledger *tightest = tightest_locked(ledger);
    *room = room_in(tightest);
    weir_lock_release(&lock);
    return tightest;
}

static void begin_move(void)
{
    own_moves++;
    atomic_fetch_add(&moves_begun, 1);
}

bool weir_ledger_begin_growth(weir_ledger *ledger, size_t bytes)
{
    weir_lock_acquire(&lock);
    bool fits = bytes <= room_in(tightest_locked(ledger));
    for (; fits && ledger; ledger = ledger->parent)
        ledger->reserved += bytes;
    if (fits)
        begin_move();
    weir_lock_release(&lock);
    return fits;
}

void weir_ledger_end_growth(weir_ledger *ledger, size_t bytes, bool granted)
{
    weir_lock_acquire(&lock);
    for (; ledger; ledger = ledger->parent) {
        ledger->reserved -= bytes;
        ledger->held += granted ? bytes : 0;
        ledger->peak_held = weir_max(ledger->peak_held, ledger->held);
        ledger->driver_allocations += granted;
    }
    atomic_fetch_add(&moves_ended, 1);
    weir_lock_release(&lock);
}

void weir_ledger_count_move(weir_ledger *ledger, size_t bytes)
{
    weir_lock_acquire(&lock);
    for (; ledger; ledger = ledger->parent)
        ledger->moved += bytes;
    weir_lock_release(&lock);
}

void weir_ledger_begin_release(void)
{
    begin_move();
}

void weir_ledger_end_release(weir_ledger *ledger, size_t bytes, weir_release_outcome outcome)
{
    weir_lock_acquire(&lock);
    for (; outcome != WEIR_SEGMENT_KEPT && ledger; ledger = ledger->parent) {
        ledger->held -= bytes;
        ledger->driver_frees += outcome == WEIR_SEGMENT_RETURNED;
    }
    atomic_fetch_add(&moves_ended, 1);
    weir_lock_release(&lock);
}

void weir_ledgers_wait_until_still(void)
{
    /* Counting up to the moves begun by now ends even if other threads never pause. */
    uint64_t begun = weir_in_callback() ? 0 : atomic_load(&moves_begun);
    for (unsigned round = 0; atomic_load(&moves_ended) < begun;)
        weir_back_off(&round);
}

uint64_t weir_ledgers_foreign_moves(void)
{
    return atomic_load(&moves_begun) - own_moves;
}
