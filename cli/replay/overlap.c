#include "cli/replay/overlap.h"

#include <search.h>
#include <stdlib.h>

typedef struct {
    uintptr_t start;
    uintptr_t end;
} range;

/* Ranges that overlap count as equal, so adding one to the tree finds the other. */
static int compare_ranges(const void *a, const void *b)
{
    const range *left = a;
    const range *right = b;
    return (left->start >= right->end) - (left->end <= right->start);
}

static void keep_range(void *entry)
{
    (void)entry;
}

size_t overlap_find(const workload *work, void *const addresses[])
{
    range *ranges = resize_array(NULL, work->slots, sizeof *ranges);
    void *live = NULL;
    size_t index = 0;
    for (; index < work->count; index++) {
        range *block = &ranges[work->calls[index].slot];
        if (work->calls[index].frees) {
            tdelete(block, &live, compare_ranges);
            continue;
        }
        *block = (range){(uintptr_t)addresses[index], (uintptr_t)addresses[index] + work->calls[index].bytes};
        range **entry = tsearch(block, &live, compare_ranges);
        if (!entry || *entry != block)
            break;
    }
    tdestroy(live, keep_range);
    free(ranges);
    return index;
}
