/* ledger.h: counts the memory taken from the driver, and enforces limits on it.
 *
 * Ledgers nest: an arena's lies in that of its kind and device, which lies in that of its kind.
 * Invariant: held + reserved <= limit. Bytes are reserved before the driver is asked, and stay held until it has them
 * back, so the truth never passes a limit either. One lock inside guards all ledgers. */
#pragma once

#include "lib/config/options.h"

typedef struct weir_ledger {
    struct weir_ledger *parent;
    size_t limit;
    size_t held;
    size_t reserved;
    size_t peak_held;
    uint64_t driver_allocations;
    uint64_t driver_frees;
    uint64_t moved;   /* Bytes of pages that were mapped at another address. */
    unsigned sharers; /* How many ranks divided a percentage to make the limit. */

    /* A limit on its way in. */
    unsigned staged_sharers;
    size_t staged_limit;
    struct weir_ledger *next_staged;
} weir_ledger;

/* Resets the shared ledgers, to no limit. */
void weir_ledgers_open(void);

/* Adds a new limit to a list that starts as NULL. Only one list may exist at a time, with each ledger in it once. */
void weir_ledger_stage(weir_ledger **list, weir_ledger *ledger, size_t limit, unsigned sharers);

/* Sets all the limits at once. Or it sets none, and returns a ledger that holds `*excess` too much. */
const weir_ledger *weir_ledgers_commit(weir_ledger *list, size_t *excess);

/* With WEIR_NO_DEVICE, the ledger of the whole kind. */
weir_ledger *weir_shared_ledger(weir_kind kind, int device);

weir_ledger weir_ledger_read(const weir_ledger *ledger);

/* The ledger, of this one and those around it, that has the least room left. */
const weir_ledger *weir_ledger_tightest(const weir_ledger *ledger, size_t *room);

/* False if a limit forbids it. Otherwise weir_ledger_end_growth must follow. */
bool weir_ledger_begin_growth(weir_ledger *ledger, size_t bytes);
void weir_ledger_end_growth(weir_ledger *ledger, size_t bytes, bool granted);

void weir_ledger_count_move(weir_ledger *ledger, size_t bytes);

typedef enum {
    WEIR_SEGMENT_KEPT,
    WEIR_SEGMENT_RETURNED,
    WEIR_SEGMENT_LOST /* In a device reset. */
} weir_release_outcome;

void weir_ledger_begin_release(void);
void weir_ledger_end_release(weir_ledger *ledger, size_t bytes, weir_release_outcome outcome);

/* Waits until no segment is on its way to or from the driver. */
void weir_ledgers_wait_until_still(void);

/* Changes whenever another thread sends a segment on its way. */
uint64_t weir_ledgers_foreign_moves(void);
