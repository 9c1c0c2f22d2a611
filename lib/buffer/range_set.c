#include "lib/buffer/range_set.h"

#include <stdlib.h>

bool weir_range_set_first_part(const weir_range_set *set, weir_range within, weir_range *part)
{
    const weir_range_node *node = weir_range_set_after(set, within.start);
    if (!node || !weir_ranges_overlap(node->range, within))
        return false;
    *part = (weir_range){weir_max(node->range.start, within.start), weir_min(node->range.end, within.end)};
    return true;
}

bool weir_range_set_first_gap(const weir_range_set *set, weir_range within, weir_range *gap)
{
    const weir_range_node *node = weir_range_set_after(set, within.start);
    if (node && node->range.start <= within.start) {
        within.start = node->range.end;
        node = within.start < within.end ? weir_range_set_after(set, within.start) : NULL;
    }
    *gap = (weir_range){within.start, node ? weir_min(node->range.start, within.end) : within.end};
    return gap->start < gap->end;
}

bool weir_range_set_reserve(weir_range_set *set)
{
    if (!set->spare)
        set->spare = malloc(sizeof *set->spare);
    return set->spare != NULL;
}

/* Goes down to where the new priority belongs, and splits what hangs there around the new range. */
static void insert(weir_range_set *set, weir_range range)
{
    weir_range_node *node = set->spare;
    set->spare = NULL;
    set->random = set->random * 6364136223846793005U + 1442695040888963407U;
    *node = (weir_range_node){.range = range, .priority = set->random};

    weir_range_node **link = &set->root;
    while (*link && (*link)->priority > node->priority)
        link = range.start < (*link)->range.start ? &(*link)->left : &(*link)->right;
    weir_range_node **before = &node->left;
    weir_range_node **after = &node->right;
    for (weir_range_node *rest = *link; rest;) {
        if (rest->range.start < range.start) {
            *before = rest;
            before = &rest->right;
            rest = rest->right;
        } else {
            *after = rest;
            after = &rest->left;
            rest = rest->left;
        }
    }
    *before = *after = NULL;
    *link = node;
}

static void erase(weir_range_set *set, weir_range_node *node)
{
    weir_range_node **link = &set->root;
    while (*link != node)
        link = node->range.start < (*link)->range.start ? &(*link)->left : &(*link)->right;
    weir_range_node *before = node->left;
    weir_range_node *after = node->right;
    while (before && after) {
        if (before->priority > after->priority) {
            *link = before;
            link = &before->right;
            before = before->right;
        } else {
            *link = after;
            link = &after->left;
            after = after->left;
        }
    }
    *link = before ? before : after;
    if (set->spare)
        free(node);
    else
        set->spare = node;
}

void weir_range_set_add(weir_range_set *set, weir_range range)
{
    if (weir_range_set_covers(set, range))
        return;
    for (weir_range_node *node;
         (node = weir_range_set_after(set, weir_excess(range.start, 1))) && node->range.start <= range.end;) {
        range = (weir_range){weir_min(range.start, node->range.start), weir_max(range.end, node->range.end)};
        erase(set, node);
    }
    insert(set, range);
}

void weir_range_set_remove(weir_range_set *set, weir_range range)
{
    for (weir_range_node *node;
         (node = weir_range_set_after(set, range.start)) && weir_ranges_overlap(node->range, range);) {
        weir_range had = node->range;
        if (had.start < range.start) {
            node->range.end = range.start;
            if (had.end > range.end)
                insert(set, (weir_range){range.end, had.end});
        } else if (had.end > range.end) {
            node->range.start = range.end;
        } else {
            erase(set, node);
        }
    }
}

void weir_range_set_truncate(weir_range_set *set, size_t position)
{
    weir_range_set_remove(set, (weir_range){position, SIZE_MAX});
}

void weir_range_set_clear(weir_range_set *set)
{
    weir_range_set_truncate(set, 0);
    free(set->spare);
    set->spare = NULL;
}
