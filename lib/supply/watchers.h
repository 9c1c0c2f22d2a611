/* watchers.h: tells the program's watchers of one supply's segments, and keeps the tokens that they give.
 *
 * Invariant: while `mutex` is free, each listed segment has one token from each watcher.
 * Lock: `mutex` is held across the watchers' functions, and while a segment is listed or unlisted. Tokens change under
 * `lock` too, so that reading one never waits for such a function. */
#pragma once

#include <pthread.h>

#include "lib/backend/table.h"
#include "lib/heap/segment.h"
#include "weir/segments.h"

typedef struct {
    pthread_mutex_t mutex;
    weir_lock lock;
    struct weir_watcher *first;
} weir_watchers;

/* These two take the mutex. `segments` is the supply's list. */
weir_status weir_watchers_add(weir_watchers *watchers, weir_segment_list *segments, weir_segment_added *added,
                              weir_segment_removed *removed, void *context);
weir_status weir_watchers_remove(weir_watchers *watchers, weir_segment_list *segments, const void *context);

/* The supply has no segments left. */
void weir_watchers_close(weir_watchers *watchers);

/* With the mutex. Tells all the watchers or, after a failure, in effect none. */
weir_status weir_watchers_announce(const weir_watchers *watchers, const weir_allocation *memory,
                                   struct weir_token **tokens);

/* With the mutex. Tells the watchers that gave these tokens that the memory is going, and frees the tokens. */
void weir_tokens_withdraw(struct weir_token *tokens, const weir_allocation *memory);

/* With the mutex. Gives a segment other tokens, and returns those that it had. */
struct weir_token *weir_watchers_swap_tokens(weir_watchers *watchers, weir_segment *segment, struct weir_token *tokens);

bool weir_watchers_find_token(weir_watchers *watchers, const weir_segment *segment, const void *context, void **token);

WEIR_INLINE weir_allocation weir_segment_memory(const weir_segment *segment)
{
    return (weir_allocation){.kind = (weir_kind)atomic_load(&segment->kind),
                             .device = atomic_load(&segment->device),
                             .base = (void *)atomic_load(&segment->base),
                             .bytes = atomic_load(&segment->bytes)};
}
