/* threads.h: deals the calls of a trace out to the threads that made them.
 *
 * The threads share one table of slots. A slot serves only one allocating and one freeing thread, so it is enough that
 * an allocation waits for its slot to be empty, and a free for it to be full. Each such wait is for an earlier call of
 * the trace, so the earliest call that is left can always go on. A producer can lead its consumer by only as many
 * blocks as it did when it was recorded. */
#pragma once

#include "bench/workload.h"

/* Returns the number of threads. Each one's `slots` is the size of the whole table. */
size_t threads_deal(const workload *in_order, workload threads[WORKLOAD_THREADS]);
