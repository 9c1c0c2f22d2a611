/* supply.h: takes segments of one kind on one device from the driver, within the limits, and gives them back.
 *
 * Lock: `lock` guards the list of segments. The caller holds none. */
#pragma once

#include "lib/backend/backend.h"
#include "lib/heap/segment.h"
#include "lib/supply/ledger.h"

typedef struct {
    weir_kind kind;
    int device;
    const weir_arena_config *config;
    void *owner;
    size_t ranks_per_device;
    atomic_size_t fair_share;  /* Of the memory that the kind lies in. 0 until it is known. */
    atomic_bool release_waits; /* The driver waits for the whole device when it takes a segment back. */
    weir_ledger ledger;
    weir_lock lock;
    LIST_HEAD(, weir_segment) segments;
} weir_supply;

#define WEIR_LIVE_OPTION(config, field) __atomic_load_n(&(config)->field, __ATOMIC_RELAXED)

/* The first five fields are set. A default arena's limit is its kind's, which the shared ledgers enforce. */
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

/* `*segment` is NULL if a limit, the headroom or the driver refuses. Otherwise weir_ledger_end_growth must follow. */
weir_status weir_supply_take(weir_supply *supply, size_t bytes, weir_segment **segment);

/* Lists a segment whose memory the caller has got by other means. NULL if the host is out of memory. */
weir_segment *weir_supply_adopt(weir_supply *supply, void *base, size_t bytes);

/* Drops a segment's records, and says what its memory was. */
weir_allocation weir_supply_disown(weir_supply *supply, weir_segment *segment);

/* Gives back a segment that nobody uses. If the driver will not take it, `*kept` is its new record, or else NULL.
 * `at_once` is for a supply whose releases need not wait. */
weir_status weir_supply_give_back(weir_supply *supply, weir_segment *segment, bool at_once, weir_segment **kept);

/* Gives the range the advice of the options, if any. */
weir_status weir_supply_advise(const weir_supply *supply, const weir_allocation *allocation);

/* With the option `peer_access`, lets every other device reach this device's memory. */
weir_status weir_supply_admit_peers(const weir_supply *supply);
