/* overlap.h: checks that no two live blocks share a byte, in logarithmic time for each call.
 *
 * It is told of the calls afterwards, so that it is not timed. The live blocks form a treap by address, with a node for
 * each slot, so a free needs no search and nothing is allocated. With tsearch, a replay takes about a quarter longer.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct overlap_node overlap_node;

typedef struct {
    overlap_node *nodes;
    overlap_node *root;
    uint64_t added;
} overlap_check;

overlap_check overlap_open(uint32_t slots);
void overlap_close(overlap_check *self);

/* False, and nothing is added, if the block overlaps a live one. */
bool overlap_add(overlap_check *self, uint32_t slot, const void *block, size_t bytes);
void overlap_remove(overlap_check *self, uint32_t slot);
