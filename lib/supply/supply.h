/* supply.h: takes segments of one kind on one device from their origin, within the limits, and gives them back.
 *
 * Invariant: the held bytes are those of the segments and the leftovers.
 * Lock: `lock` guards the two lists. That of the segments changes under the watchers' mutex too. The caller holds
 * neither. */
#pragma once

#include "lib/supply/ledger.h"
#include "lib/supply/origin.h"
#include "lib/supply/watchers.h"

typedef struct {
    weir_kind kind;
    int device;
    const weir_arena_config *config;
    void *owner;
    size_t ranks_per_device;
    weir_origin origin;
    atomic_size_t fair_share;  /* Of the memory that the kind lies in. 0 until it is known. */
    atomic_bool release_waits; /* The origin may wait for the whole device when it takes a segment back. */
    weir_ledger ledger;
    weir_lock lock;
    weir_segment_list segments;
    struct weir_leftover *leftovers; /* Memory that could neither become a segment nor go back. */
    weir_watchers watchers;
} weir_supply;

#define WEIR_LIVE_OPTION(config, field) __atomic_load_n(&(config)->field, __ATOMIC_RELAXED)

/* The first six fields are set. A default arena's limit is its kind's, which the shared ledgers enforce. */
void weir_supply_open(weir_supply *supply, size_t own_limit);

WEIR_INLINE size_t weir_supply_held(const weir_supply *supply)
{
    return weir_ledger_read(&supply->ledger).held;
}

/* How much more the limits, the headroom and a device's free memory allow. */
weir_status weir_supply_room(weir_supply *supply, size_t *room);

/* This process's part of the memory that the kind lies in, if the ranks divided it evenly. */
weir_status weir_supply_fair_share(weir_supply *supply, size_t *bytes);

/* Reserves bytes on the ledger, if the limits and the headroom allow them. weir_ledger_end_growth must then follow. */
weir_status weir_supply_begin_growth(weir_supply *supply, size_t bytes, bool *allowed);

/* `*segment` is NULL if a limit, the headroom or the origin refuses. Otherwise weir_ledger_end_growth must follow. */
weir_status weir_supply_take(weir_supply *supply, size_t bytes, weir_segment **segment);

/* Tells the watchers of memory that the caller has got, and lists it. `*segment` is NULL after a failure. */
weir_status weir_supply_adopt(weir_supply *supply, const weir_allocation *memory, weir_segment **segment);

/* Drops a segment's records, tells the watchers, and says what its memory was. */
weir_allocation weir_supply_disown(weir_supply *supply, weir_segment *segment);

/* Gives back a segment that nobody uses, and ends the release that the caller has begun on the ledger. If the origin
 * will not take it, `*kept` may be its new record, and the caller ends the release. `at_once` is for a supply whose
 * releases need not wait. */
weir_status weir_supply_give_back(weir_supply *supply, weir_segment *segment, bool at_once, weir_segment **kept);

/* Gives back disowned memory for good or, unless it is `intact`, only stops counting it. */
void weir_supply_drop(weir_supply *supply, const weir_allocation *memory, bool intact);

/* These do the same for the leftovers. The first may wait, and keeps those that the origin will not take. */
weir_status weir_supply_release_leftovers(weir_supply *supply, size_t *released);
void weir_supply_drop_leftovers(weir_supply *supply, bool intact);

/* Gives the range the advice of the options, if any. */
weir_status weir_supply_advise(const weir_supply *supply, const weir_allocation *allocation);

/* With the option `peer_access`, lets every other device reach this device's memory. */
weir_status weir_supply_admit_peers(const weir_supply *supply);
