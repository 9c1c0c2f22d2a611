/* thresholds.h: every figure that steers placement, growth and waiting. bench/fit.py measures their effect. */
#pragma once

#include "lib/base/common.h"

/* Blocks up to the first share segments of the second, as in the driver. So none keeps a large segment. */
#define WEIR_MAX_SMALL WEIR_MIB
#define WEIR_SMALL_SEGMENT (2 * WEIR_MIB)

/* pending_limit=auto is at least this, so that a host and its GPU can overlap in a small program. */
#define WEIR_LEAST_PENDING (32 * WEIR_MIB)

enum {
    /* A segment is exact if one block fills it but for a 32nd. That is also what a tight device loses to each block. */
    WEIR_EXACT_SHARE = 32,
    /* Nor is the last quarter of a shared one cut up, since a block there would keep all the rest. */
    WEIR_UNSHARED_END_SHARE = 4,
    /* Shared segments may take what three live peaks leave of the capacity, since the peak may yet treble. */
    WEIR_PEAKS_KEPT_CLEAR = 3,
    /* They may always take a 40th, which is what they can strand on a device that is just large enough. */
    WEIR_LEAST_BUDGET_SHARE = 40,
    /* Nor does a block open a segment above that 40th and over 16 times its size: its own costs little beside that. */
    WEIR_FAR_SMALLER = 16,
    /* A program repeats itself once it has given back two peaks' worth with no new peak. They may then take this many
     * percent of the room above the peak. */
    WEIR_PEAKS_TO_REPEAT = 2,
    WEIR_REPEATING_BUDGET_PERCENT = 95,
    /* Until then, idle segments that cannot be shared may take the arena a third above the peak. It also repeats itself
     * if it gets there after so many growths with no new peak, and there is room for half a peak more. */
    WEIR_GROWTHS_TO_PILE_UP = 8,
    WEIR_PILED_UP_SHARE = 3,
    /* After so many growths far below the peak that needed no release, the program is in another phase. */
    WEIR_GROWTHS_TO_FORGET = 64,
    /* Growth may add a 64th of the live bytes beyond the request, to save rounding or the next driver call. */
    WEIR_SLACK_SHARE = 64,
    /* A stream keeps holes up to half of its live bytes. Holes that change streams seldom merge again. */
    WEIR_KEPT_HOLES_SHARE = 2,
    /* pending_limit=auto is an eighth of the held bytes. */
    WEIR_PENDING_SHARE = 8,
    /* A stream's frees are all fenced until so many in a row were not wanted, so a short-lived one strands nothing. */
    WEIR_LEAST_UNWANTED_FREES = 64,
    /* That number doubles so often for each time that the stranded bytes equal the rest of what is held. */
    WEIR_STRANDED_DOUBLINGS = 12,
    /* A miss polls at most so many streams in vain, which costs a tenth of a driver allocation. */
    WEIR_MOST_VAIN_POLLS = 32,
    /* The longest poll for one fence before the arena grows: a few steps of a typical solver. */
    WEIR_PATIENCE_MILLISECONDS = 50,
    /* The longest poll for a request that would otherwise fail. After it, the host blocks. */
    WEIR_LONGEST_POLL_MILLISECONDS = 500
};
