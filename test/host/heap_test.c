/* The heap layer alone, against plain versions of its shortcuts. Its addresses are never touched. */
#include "lib/heap/live.h"
#include "lib/heap/segment.h"
#include "test/support/checks.h"

Test(size_classes, each_size_gets_the_smallest_class_that_holds_it)
{
    unsigned expected = 0;
    for (size_t bytes = 1; bytes <= WEIR_MAX_SLOT; bytes++) {
        expected += bytes > weir_class_bytes(expected);
        size_t rounded = weir_class_bytes(weir_size_class(bytes));
        size_t alignment = bytes & -bytes;
        if (weir_size_class(bytes) != expected || rounded - bytes >= weir_max(256, bytes / 8) || rounded % alignment)
            cr_assert_fail("%zu bytes are rounded to %zu", bytes, rounded);
    }
    cr_assert_eq(expected, WEIR_SIZE_CLASSES - 1);
}

static weir_segment *segment_at(uintptr_t base, size_t bytes)
{
    weir_segment *segment = weir_segment_create(&(weir_segment_facts){base, bytes, NULL, WEIR_DEVICE, 0});
    cr_assert_not_null(segment);
    return segment;
}

static void check_slots_of(unsigned size_class, uintptr_t base, size_t bytes)
{
    weir_segment *segment = segment_at(base, bytes);
    weir_block *bin = NULL;
    cr_assert(weir_slab_create(segment->first, size_class, &bin));
    size_t slot_bytes = weir_class_bytes(size_class);
    for (size_t offset = 0; offset < bytes; offset++) {
        if (weir_block_address(weir_block_candidate(base + offset)) != base + offset / slot_bytes * slot_bytes)
            cr_assert_fail("offset %zu in class %u", offset, size_class);
    }
    cr_assert_null(weir_block_candidate(base + bytes));
    cr_assert_null(weir_block_candidate(base - 1));
}

Test(slabs, the_reciprocal_finds_the_same_slot_as_a_division)
{
    for (unsigned size_class = 0; size_class < WEIR_SIZE_CLASSES; size_class++)
        check_slots_of(size_class, (size_class + 1) * GIB + 256, weir_slab_fit(size_class, true).size);
    weir_heap_layer_clear();
}

Test(slabs, a_class_with_very_many_slabs_gets_wide_ones)
{
    const unsigned size_class = WEIR_SIZE_CLASSES - 1;
    size_t narrow = weir_slab_fit(size_class, true).size;
    weir_block *bin = NULL;
    size_t count = 0;
    for (; weir_slab_fit(size_class, false).size == narrow && count < 5000; count++)
        cr_assert(weir_slab_create(segment_at(GIB + count * MIB, narrow)->first, size_class, &bin));
    cr_assert(count > 100 && count < 5000);
    cr_assert_eq(weir_slab_fit(size_class, true).size, narrow);
    check_slots_of(size_class, 64 * GIB + 256, weir_slab_fit(size_class, false).size);
    weir_heap_layer_clear();
}

Test(address_map, segments_of_all_sizes_are_found_when_they_lie_back_to_back)
{
    const size_t sizes[] = {2 * MIB, 64 * KIB, 2 * MIB - 256, 2 * MIB + 256, 2 * MIB, 7 * MIB, MIB, 3 * MIB};
    weir_segment *segments[COUNT_OF(sizes)];
    weir_segment_facts facts;
    uintptr_t end = 128 * GIB - 5 * MIB + 256;
    for (size_t index = 0; index < COUNT_OF(sizes); end += sizes[index++])
        segments[index] = segment_at(end, sizes[index]);
    cr_assert_null(weir_segment_find(end, &facts));
    for (size_t index = COUNT_OF(sizes); index-- > 0; end -= sizes[index]) {
        cr_assert_eq(weir_segment_find(end - 1, &facts), segments[index]);
        cr_assert_eq(weir_segment_find(end - sizes[index] / 2, &facts), segments[index]);
        cr_assert_eq(weir_segment_find(end - sizes[index], &facts), segments[index]);
    }
    cr_assert_null(weir_segment_find(end - 1, &facts));
    weir_heap_layer_clear();
}

Test(address_map, addresses_that_differ_only_in_their_top_bits_stay_apart)
{
    const uintptr_t bases[] = {0x00007000FFFF0000, 0xFF007000FFFF0000, 0x00807000FFFF0000};
    weir_segment *segments[] = {segment_at(bases[0], MIB), segment_at(bases[1], MIB)};
    weir_segment_facts facts;
    cr_assert_eq(weir_segment_find(bases[0] + MIB - 1, &facts), segments[0]);
    cr_assert_eq(weir_segment_find(bases[1] + MIB - 1, &facts), segments[1]);
    cr_assert_null(weir_segment_find(bases[2], &facts));
    weir_segment_destroy(segments[0]);
    cr_assert_null(weir_segment_find(bases[0], &facts));
    weir_heap_layer_clear();
}

enum {
    UNITS = 4096 /* Of a granule each. */
};

/* The blocks cover the segment, no neighbours share a heap, and no free block has lost a tag that the model has. */
static void check_segment(const weir_segment *segment, const weir_heap heaps[2], const uint64_t tags[UNITS])
{
    size_t unit = 0;
    for (const weir_block *block = segment->first, *left = NULL; block; left = block, block = block->right) {
        bool is_free = weir_block_holder(block) == &heaps[0] || weir_block_holder(block) == &heaps[1];
        bool sound = weir_block_address(block) == GIB + unit * WEIR_GRANULE && weir_block_left(block) == left &&
                     !(is_free && left && weir_block_holder(left) == weir_block_holder(block));
        for (size_t end = unit + block->size / WEIR_GRANULE; unit < end; unit++)
            sound = sound && block->tag >= tags[unit];
        if (!sound)
            cr_assert_fail("the block that ends at unit %zu is wrong", unit);
    }
    if (unit != UNITS)
        cr_assert_fail("the blocks cover %zu units", unit);
}

static size_t largest_in(const weir_heap *heap)
{
    size_t largest = 0;
    for (const weir_block *block = NULL; (block = weir_heap_next(heap, block));)
        largest = weir_max(largest, block->size);
    return largest;
}

Test(heap, random_splits_and_merges_in_two_heaps_keep_the_invariants)
{
    static weir_heap heaps[2];
    static uint64_t tags[UNITS];
    weir_block *taken[64] = {NULL};
    uint64_t random = 1;
    weir_segment *segment = segment_at(GIB, UNITS * WEIR_GRANULE);
    weir_heap_put(&heaps[0], segment->first);
    for (int step = 0; step < 10000; step++) {
        weir_block **block = &taken[random_below(&random, COUNT_OF(taken))];
        weir_heap *heap = &heaps[random_below(&random, 2)];
        if (*block) {
            (*block)->tag = random_below(&random, 1000);
            for (size_t offset = 0; offset < (*block)->size; offset += WEIR_GRANULE)
                tags[(weir_block_address(*block) - GIB + offset) / WEIR_GRANULE] = (*block)->tag;
            weir_heap_put(heap, *block);
            *block = NULL;
        } else {
            weir_fit fit = {(1 + random_below(&random, 150)) * WEIR_GRANULE, WEIR_ALIGNMENT};
            bool fits = largest_in(heap) >= fit.size;
            *block = step % 2 ? weir_heap_take(heap, fit.size) : NULL;
            *block = *block ? *block : weir_heap_take_anywhere(heap, fit);
            if (fits != (*block != NULL) || (fits && (*block)->size != fit.size))
                cr_assert_fail("step %d: a request for %zu bytes went wrong", step, fit.size);
        }
        check_segment(segment, heaps, tags);
    }
    for (size_t index = 0; index < COUNT_OF(taken); index++) {
        if (taken[index])
            weir_heap_put(&heaps[0], taken[index]);
    }
    for (weir_block *block; (block = weir_heap_next(&heaps[1], NULL));) {
        weir_heap_remove(&heaps[1], block);
        weir_heap_put(&heaps[0], block);
    }
    cr_assert_eq(largest_in(&heaps[0]), UNITS * WEIR_GRANULE);
    cr_assert(heaps[0].whole_bytes == weir_heap_check(&heaps[0]) && heaps[1].whole_bytes == 0);
    weir_heap_layer_clear();
}
