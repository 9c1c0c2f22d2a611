/* tree.h: the C library's balanced trees, whose entries are the callers' own records. */
#pragma once

#include <search.h>

#include "lib/base/common.h"

WEIR_INLINE int weir_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* The record that equals `key`, or NULL. */
WEIR_INLINE void *weir_tree_find(void *const *tree, const void *key, int (*compare)(const void *, const void *))
{
    void **entry = tfind(key, tree, compare);
    return entry ? *entry : NULL;
}

static inline void weir_tree_keep_record(void *record)
{
    (void)record;
}

/* Empties the tree without touching its records. */
WEIR_INLINE void weir_tree_clear(void **tree)
{
    tdestroy(*tree, weir_tree_keep_record);
    *tree = NULL;
}
