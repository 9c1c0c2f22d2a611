/* range_set.h: a set of bytes, kept as ranges in a treap. Each range that a call touches costs logarithmic time.
 *
 * Invariant: no two ranges overlap or touch. Lock: the caller's. */
#pragma once

#include "lib/base/common.h"

/* From `start` up to, but not including, `end`. */
typedef struct {
    size_t start;
    size_t end;
} weir_range;

typedef struct weir_range_node {
    weir_range range;
    uint64_t priority;
    struct weir_range_node *left;
    struct weir_range_node *right;
} weir_range_node;

typedef struct {
    weir_range_node *root;
    weir_range_node *spare;
    uint64_t random;
} weir_range_set;

WEIR_INLINE bool weir_ranges_overlap(weir_range a, weir_range b)
{
    return weir_max(a.start, b.start) < weir_min(a.end, b.end);
}

WEIR_INLINE bool weir_range_contains(weir_range outer, weir_range inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

/* The first range that ends after `position`, or NULL. */
WEIR_INLINE weir_range_node *weir_range_set_after(const weir_range_set *set, size_t position)
{
    weir_range_node *found = NULL;
    for (weir_range_node *node = set->root; node;) {
        found = node->range.end > position ? node : found;
        node = node->range.end > position ? node->left : node->right;
    }
    return found;
}

WEIR_INLINE bool weir_range_set_covers(const weir_range_set *set, weir_range range)
{
    const weir_range_node *node = weir_range_set_after(set, range.start);
    return range.start == range.end || (node && weir_range_contains(node->range, range));
}

WEIR_INLINE bool weir_range_set_meets(const weir_range_set *set, weir_range range)
{
    const weir_range_node *node = weir_range_set_after(set, range.start);
    return node && weir_ranges_overlap(node->range, range);
}

/* The first part of `within` that is in the set, or that is not. False if there is none. */
bool weir_range_set_first_part(const weir_range_set *set, weir_range within, weir_range *part);
bool weir_range_set_first_gap(const weir_range_set *set, weir_range within, weir_range *gap);

/* Must succeed before each addition or removal, which then cannot fail. False if the host is out of memory. */
bool weir_range_set_reserve(weir_range_set *set);
void weir_range_set_add(weir_range_set *set, weir_range range);
void weir_range_set_remove(weir_range_set *set, weir_range range);

/* Removes everything from `position` on. Needs no reservation. */
void weir_range_set_truncate(weir_range_set *set, size_t position);

/* Empties the set and frees its memory. */
void weir_range_set_clear(weir_range_set *set);
