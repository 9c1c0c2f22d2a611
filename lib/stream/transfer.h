/* transfer.h: what the blocks in a cache are waiting for, and their removal once that has come.
 *
 * Lock: the cache's lane. Lists of blocks are linked through `next`, and each block's `uses` is valid. */
#pragma once

#include "lib/stream/cache.h"

enum {
    WEIR_MAX_MOMENTS = 128
};

/* The latest moment on each of several lanes. */
typedef struct {
    size_t count;
    bool overflowed; /* Some lanes were left out. */
    weir_moment moments[WEIR_MAX_MOMENTS];
} weir_moment_set;

/* Adds all that must pass for every block in the cache to be clean. With `uses_only`, leaves out the cache's own lane.
 */
void weir_cache_list_moments(const weir_cache *cache, bool uses_only, weir_moment_set *set);

/* The first epoch worth waiting for. */
uint64_t weir_cache_oldest_epoch(const weir_cache *cache);

/* Lets go of shared blocks whose uses have passed or, if `ordered.lane` is not NULL, come before `epoch` on the cache's
 * own lane because it has waited for `ordered`. */
void weir_cache_review_uses(weir_cache *cache, weir_moment ordered, uint64_t epoch);

/* Removes the blocks tagged up to `epoch`: shared ones too if asked. */
weir_block *weir_cache_extract(weir_cache *cache, uint64_t epoch, bool shared_too);

/* Moves what can merge with the blocks of `to` out of the clean cache. The caller holds both locks. */
void weir_cache_absorb_neighbours(weir_cache *to, weir_cache *clean);

/* Moves up to `most` slots of one class out of the clean cache. The caller holds both locks. */
void weir_cache_move_slots(weir_cache *to, weir_cache *clean, unsigned size_class, size_t most);
