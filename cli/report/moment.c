#include "cli/report/moment.h"

#include <stdlib.h>

#include "bench/support.h"
#include "cli/replay/figures.h"
#include "cli/report/blocks.h"
#include "cli/report/values.h"

/* One that holds live blocks. */
typedef struct {
    char *base;
    uint64_t bytes;
    uint64_t live_bytes;
    block_list blocks; /* By address. */
} segment;

typedef struct {
    segment *items;
    size_t count;
} segment_list;

/* One block, or neighbours that the map cannot show apart. */
typedef struct {
    uint64_t offset;
    uint64_t span;
    uint64_t live_bytes;
    uint64_t rounding_bytes;
    uint64_t blocks;
    int32_t label_row;
} run;

static int by_address(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)((const listed_block *)a)->address;
    uintptr_t second = (uintptr_t)((const listed_block *)b)->address;
    return (first > second) - (first < second);
}

/* Addresses differ from run to run, so they break no tie. */
static int largest_first(const void *a, const void *b)
{
    const segment *first = a, *second = b;
    if (first->bytes != second->bytes)
        return first->bytes > second->bytes ? -1 : 1;
    return first->blocks.items->call < second->blocks.items->call ? -1 : 1;
}

/* The segment around a block or, since a range with growth=vmm has holes that are not held, the block's own pages. */
static segment place_of(listed_block *block, bool maps_pages)
{
    weir_pointer_attributes place = {.struct_size = sizeof place};
    size_t usable = block->bytes;
    weir_pointer_info(block->address, &place);
    if (!maps_pages)
        return (segment){place.base, place.base_bytes, 0, {block, 0}};
    weir_usable_size(block->address, &usable);
    uint64_t into_page = (uint64_t)(block->address - (char *)place.base) % DRIVER_PAGE;
    uint64_t pages = (into_page + usable + DRIVER_PAGE - 1) / DRIVER_PAGE;
    return (segment){block->address - into_page, pages * DRIVER_PAGE, 0, {block, 0}};
}

/* Whether the block lies in the segment, which grows if it is a stretch of pages that the block's own pages touch. */
static bool takes_in(segment *one, listed_block *block, bool maps_pages)
{
    if (!maps_pages)
        return (uintptr_t)block->address - (uintptr_t)one->base < one->bytes;
    segment pages = place_of(block, true);
    uint64_t offset = (uintptr_t)pages.base - (uintptr_t)one->base;
    if (offset > one->bytes)
        return false;
    one->bytes = offset + pages.bytes;
    return true;
}

static segment_list find_segments(block_list blocks, bool maps_pages)
{
    segment_list found = {0};
    size_t capacity = 0;
    qsort(blocks.items, blocks.count, sizeof *blocks.items, by_address);
    for (size_t next = 0; next < blocks.count;) {
        segment one = place_of(&blocks.items[next], maps_pages);
        do {
            one.live_bytes += blocks.items[next++].bytes;
            one.blocks.count++;
        } while (next < blocks.count && takes_in(&one, &blocks.items[next], maps_pages));
        if (found.count == capacity)
            found.items = resize_array(found.items, capacity = 2 * capacity + 16, sizeof one);
        found.items[found.count++] = one;
    }
    if (found.count > 1)
        qsort(found.items, found.count, sizeof *found.items, largest_first);
    return found;
}

static run run_of(const segment *within, const listed_block *block)
{
    size_t usable = block->bytes;
    weir_usable_size(block->address, &usable);
    return (run){
        (uint64_t)(block->address - within->base), usable, block->bytes, usable - block->bytes, 1, block->label_row};
}

static void note_hole(moment *self, uint64_t bytes)
{
    self->fragmented_bytes += bytes;
    if (bytes > self->largest_hole_bytes)
        self->largest_hole_bytes = bytes;
}

static void add_up(moment *self, const segment *one)
{
    uint64_t reached = 0;
    for (size_t index = 0; index < one->blocks.count; index++) {
        run block = run_of(one, &one->blocks.items[index]);
        note_hole(self, block.offset - reached);
        self->rounding_bytes += block.rounding_bytes;
        reached = block.offset + block.span;
    }
    note_hole(self, one->bytes - reached);
    self->live_bytes += one->live_bytes;
}

/* Two runs in a row always reach over more than `cell_bytes`, which bounds their number. */
static json_t *runs_of(const segment *one, uint64_t cell_bytes)
{
    json_t *runs = json_array();
    for (size_t next = 0; next < one->blocks.count;) {
        run open = run_of(one, &one->blocks.items[next]);
        while (++next < one->blocks.count) {
            run block = run_of(one, &one->blocks.items[next]);
            if (block.offset + block.span - open.offset > cell_bytes)
                break;
            open.span = block.offset + block.span - open.offset;
            open.live_bytes += block.live_bytes;
            open.rounding_bytes += block.rounding_bytes;
            open.blocks++;
            open.label_row = open.label_row == block.label_row ? open.label_row : -1;
        }
        json_array_append_new(runs, json_pack("[oooooi]", number_value(open.offset), number_value(open.span),
                                              number_value(open.live_bytes), number_value(open.rounding_bytes),
                                              number_value(open.blocks), open.label_row));
    }
    return runs;
}

static json_t *map_of(segment_list segments, uint64_t cell_bytes, size_t most_segments)
{
    json_t *shown = json_array();
    segment rest = {0};
    for (const segment *one = segments.items; segments.count > 0; one++, segments.count--) {
        if (json_array_size(shown) < most_segments) {
            json_array_append_new(shown, json_pack("{so so so}", "bytes", number_value(one->bytes), "live_bytes",
                                                   number_value(one->live_bytes), "runs", runs_of(one, cell_bytes)));
        } else {
            rest.bytes += one->bytes;
            rest.live_bytes += one->live_bytes;
        }
    }
    return json_pack("{so s{so so}}", "segments", shown, "rest", "bytes", number_value(rest.bytes), "live_bytes",
                     number_value(rest.live_bytes));
}

/* An owner's blocks in the segments that count, and what it is ranked by. */
typedef struct {
    uint64_t *scores;
    uint64_t *bytes;
    uint64_t *blocks;
} tally;

/* With `keepers`, only segments that are mostly idle count, and their blocks share the idle bytes equally. */
static json_t *owners_in(segment_list segments, const ownership *who, bool keepers, size_t rows)
{
    size_t count = who->table->owner_count;
    size_t best[MOST_OWNER_ROWS];
    uint64_t *all = zeroed_array(3 * count, sizeof *all);
    tally sums = {all, all + count, all + 2 * count};
    for (size_t index = 0; index < segments.count; index++) {
        const segment *one = &segments.items[index];
        for (size_t at = 0; at < one->blocks.count && (!keepers || one->live_bytes < one->bytes / 2); at++) {
            uint32_t owner = owner_of_call(who, one->blocks.items[at].call);
            sums.scores[owner] +=
                keepers ? (one->bytes - one->live_bytes) / one->blocks.count : one->blocks.items[at].bytes;
            sums.bytes[owner] += one->blocks.items[at].bytes;
            sums.blocks[owner]++;
        }
    }
    json_t *table = json_array();
    for (size_t row = 0, kept = count > 1 ? rank_scores(sums.scores, count, best, rows) : 0; row < kept; row++) {
        const named_number numbers[] = {{"live_bytes", sums.bytes[best[row]]},
                                        {"live_blocks", sums.blocks[best[row]]},
                                        {keepers ? "idle_bytes" : NULL, sums.scores[best[row]]},
                                        {0}};
        json_array_append_new(table, owner_row(who->table, best[row], numbers));
    }
    free(all);
    return table;
}

moment moment_take(survey *from, const ownership *who, size_t arena, moment_detail detail)
{
    survey_refresh(from, arena);
    block_list blocks = blocks_list(from, arena);
    moment self = {.held_bytes = from->arenas[arena].held_bytes, .live_blocks = blocks.count};
    figures so_far = player_figures(from->player, arena);
    self.driver_frees = so_far.driver_frees;
    self.moved_bytes = so_far.moved_bytes;
    self.maps_pages = player_maps_pages(from->player, arena);
    json_t *lists = json_object();
    blocks_add_tables(lists, from->played, blocks, detail.rows);

    segment_list segments = find_segments(blocks, self.maps_pages);
    for (size_t index = 0; index < segments.count; index++)
        add_up(&self, &segments.items[index]);
    uint64_t in_use = self.live_bytes + self.rounding_bytes + self.fragmented_bytes;
    uint64_t cell_bytes = blocks.count > detail.cells ? in_use / (detail.cells + 1) : 0;
    json_object_set_new(lists, "map", map_of(segments, cell_bytes, detail.segments));
    json_object_set_new(lists, "owners", owners_in(segments, who, false, who->played->call_stacks ? detail.rows : 0));
    json_object_set_new(lists, "keepers", owners_in(segments, who, true, detail.rows));
    json_object_set_new(lists, "growth", json_string(self.maps_pages ? "vmm" : "segments"));
    uint64_t all_segments =
        self.maps_pages ? segments.count : from->arenas[arena].driver_allocations - self.driver_frees;

    const named_number numbers[] = {
        {"call", from->done},
        {"milliseconds", from->done ? from->played->calls[from->done - 1].milliseconds : 0},
        {"live_bytes", self.live_bytes},
        {"rounding_bytes", self.rounding_bytes},
        {"fragmented_bytes", self.fragmented_bytes},
        {"cached_bytes", self.held_bytes - in_use},
        {"held_bytes", self.held_bytes},
        {"largest_hole_bytes", self.largest_hole_bytes},
        {"live_blocks", blocks.count},
        {"used_segments", segments.count},
        {"idle_segments", all_segments - segments.count},
        {0},
    };
    self.json = add_numbers(json_object(), numbers);
    json_object_update_new(self.json, lists);
    free(segments.items);
    free(blocks.items);
    return self;
}
