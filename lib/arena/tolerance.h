/* tolerance.h: which frees on an unregistered stream go with no fence.
 *
 * A fence costs several times what the rest of a free does, and only other streams need it. But if the stream falls
 * silent, what it freed since its last fence is stranded until weir waits for the whole device. So a stream earns a
 * tolerance by a run of frees whose memory nobody else wanted, and loses it when somebody does. The run gets
 * exponentially longer with the bytes that are stranded, which bounds them.
 * Lock: the lane's, throughout. */
#pragma once

#include "lib/arena/arena.h"

/* Whether the idle bytes, with `more`, stay within the tolerance of their least since the last fence. */
WEIR_INLINE bool weir_cache_tolerates(weir_cache *cache, size_t more)
{
    cache->fence_at = weir_min(cache->fence_at, cache->idle_bytes + cache->tolerance);
    return cache->idle_bytes + more <= cache->fence_at;
}

void weir_stock_note_fenced_free(weir_stock *stock);

/* Another cache's request has taken what it could. */
void weir_stock_note_wanted(weir_stock *stock);
