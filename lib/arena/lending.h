/* lending.h: how a stream gets memory from the caches of other streams that are busy with their own.
 *
 * Free neighbours merge only within one cache. If busy streams took all of each other's idle blocks, their blocks would
 * end up interleaved, and the arena would hold half as much again. So such a cache is *spared* until the last resort.
 * It lends one block at a time instead: a whole segment or, if it has plenty, its largest. The caller holds no lock. */
#pragma once

#include "lib/arena/request.h"

/* Sets `spared` in each cache but the request's own. */
void weir_arena_choose_spared(const weir_request *request);

/* Moves a block that would serve the request to its own cache, with a use if work may still need it. */
bool weir_arena_take_loan(const weir_request *request);
