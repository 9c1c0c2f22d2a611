#include "cli/report/blocks.h"

#include <stdlib.h>

#include "bench/support.h"
#include "cli/report/values.h"

/* Blocks that are next to each other in a sorted list. */
typedef struct {
    listed_block *first;
    size_t count;
    uint64_t bytes;
} group;

typedef struct {
    group *largest;
    size_t kept;
    size_t count;
} ranking;

block_list blocks_list(const survey *from, size_t arena)
{
    const arena_figures *figures = &from->arenas[arena];
    size_t live = figures->allocations - figures->frees;
    block_list list = {resize_array(NULL, live, sizeof *list.items), 0};
    for (uint32_t slot = 0; list.count < live; slot++) {
        const surveyed_block *block = &from->blocks[slot];
        if (block->bytes && block->arena == arena)
            list.items[list.count++] = (listed_block){player_block(from->player, slot), block->bytes, block->call,
                                                      from->played->calls[block->call].label, -1};
    }
    return list;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_label(const void *a, const void *b)
{
    return compare(((const listed_block *)a)->label, ((const listed_block *)b)->label);
}

static int by_size(const void *a, const void *b)
{
    return compare(((const listed_block *)b)->bytes, ((const listed_block *)a)->bytes);
}

static int by_size_then_age(const void *a, const void *b)
{
    int order = by_size(a, b);
    return order ? order : compare(((const listed_block *)a)->call, ((const listed_block *)b)->call);
}

/* The `rows` groups with the most bytes. The list is sorted by `order`, whose equals make a group. */
static ranking rank_groups(block_list list, int (*order)(const void *, const void *), size_t rows)
{
    ranking ranks = {.largest = resize_array(NULL, rows + 1, sizeof(group))};
    for (size_t next = 0; next < list.count; ranks.count++) {
        group found = {.first = &list.items[next]};
        for (; next < list.count && order(found.first, &list.items[next]) == 0; next++, found.count++)
            found.bytes += list.items[next].bytes;
        size_t place = ranks.kept;
        for (; place > 0 && ranks.largest[place - 1].bytes < found.bytes; place--)
            ranks.largest[place] = ranks.largest[place - 1];
        ranks.largest[place] = found;
        ranks.kept += ranks.kept < rows;
    }
    return ranks;
}

static json_t *group_row(const char *key, json_t *value, const group *members)
{
    return json_pack("{so so so}", key, value, "live_bytes", number_value(members->bytes), "live_blocks",
                     number_value(members->count));
}

static void add_labels(json_t *object, const trace *played, block_list list, size_t rows)
{
    qsort(list.items, list.count, sizeof *list.items, by_label);
    ranking ranks = rank_groups(list, by_label, rows);
    json_t *table = json_array();
    for (size_t row = 0; row < ranks.kept; row++) {
        const group *members = &ranks.largest[row];
        json_array_append_new(table, group_row("label", label_value(played->labels[members->first->label]), members));
        for (size_t index = 0; index < members->count; index++)
            members->first[index].label_row = (int32_t)row;
    }
    json_object_set_new(object, "labels", table);
    json_object_set_new(object, "label_count", number_value(ranks.count));
    free(ranks.largest);
}

static json_t *sizes_table(block_list list, size_t rows)
{
    ranking ranks = rank_groups(list, by_size, rows);
    json_t *table = json_array();
    for (const group *members = ranks.largest; members < ranks.largest + ranks.kept; members++)
        json_array_append_new(table, group_row("block_bytes", number_value(members->first->bytes), members));
    free(ranks.largest);
    return table;
}

static json_t *blocks_table(const trace *played, block_list list, size_t rows)
{
    json_t *table = json_array();
    for (const listed_block *block = list.items; block < list.items + (rows < list.count ? rows : list.count); block++)
        json_array_append_new(table, json_pack("{so so so so}", "live_bytes", number_value(block->bytes), "label",
                                               label_value(played->labels[block->label]), "call",
                                               number_value(block->call + 1), "milliseconds",
                                               number_value(played->calls[block->call].milliseconds)));
    return table;
}

void blocks_add_tables(json_t *object, const trace *played, block_list list, size_t rows)
{
    add_labels(object, played, list, rows);
    qsort(list.items, list.count, sizeof *list.items, by_size_then_age);
    json_object_set_new(object, "largest_blocks", blocks_table(played, list, rows));
    json_object_set_new(object, "sizes", sizes_table(list, rows));
}
