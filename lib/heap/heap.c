#include "lib/heap/heap.h"

#include <string.h>

enum {
    COLUMN_BITS = 5,
    FIRST_ROW_LOG2 = 15,
    QUICK_SEARCH_STEPS = 8,
    SPARE_BATCH = 16,
    MAX_SPARES = 256 /* One heap may only split and another only merge, so spares must flow back. */
};

weir_pool weir_block_pool = WEIR_POOL(weir_block, next);

#define ALL_ROWS UINT64_MAX
#define MAIN_ROWS ((UINT64_C(1) << WEIR_HEAP_MAIN_ROWS) - 1)

WEIR_INLINE unsigned list_for(size_t size, bool side)
{
    if (size < WEIR_GRANULE)
        return 0;
    unsigned log2 = weir_log2(size);
    unsigned row = log2 - FIRST_ROW_LOG2 + (side ? WEIR_HEAP_MAIN_ROWS - 1 : 0);
    return (row << COLUMN_BITS) + (unsigned)(size >> (log2 - COLUMN_BITS)) % WEIR_HEAP_COLUMNS;
}

WEIR_INLINE unsigned list_of(const weir_block *block)
{
    return list_for(block->size, weir_block_has(block, WEIR_BLOCK_SIDE));
}

/* The head of the first list after `list` that has a block, looking only at `rows`. */
WEIR_INLINE weir_block *first_after(const weir_heap *heap, unsigned list, uint64_t rows)
{
    unsigned row = list >> COLUMN_BITS;
    uint32_t columns = heap->used_columns[row] & (~1U << (list % WEIR_HEAP_COLUMNS));
    if (!columns) {
        rows &= heap->used_rows & (~UINT64_C(1) << row);
        if (!rows)
            return NULL;
        row = (unsigned)__builtin_ctzll(rows);
        columns = heap->used_columns[row];
    }
    return heap->lists[(row << COLUMN_BITS) + (unsigned)__builtin_ctz(columns)];
}

WEIR_INLINE void link_block(weir_heap *heap, weir_block *block)
{
    unsigned list = list_of(block);
    weir_block *head = heap->lists[list];
    weir_block_set_holder(block, heap);
    if (weir_block_is_whole_segment(block))
        heap->whole_segments[weir_block_has(block, WEIR_BLOCK_SIDE)]++;
    block->next = head;
    block->previous = NULL;
    heap->lists[list] = block;
    if (head) {
        head->previous = block;
    } else {
        heap->used_columns[list >> COLUMN_BITS] |= 1U << (list % WEIR_HEAP_COLUMNS);
        heap->used_rows |= UINT64_C(1) << (list >> COLUMN_BITS);
    }
}

WEIR_INLINE void unlink_block(weir_heap *heap, weir_block *block)
{
    weir_block *next = block->next;
    weir_block *previous = block->previous;
    weir_block_set_holder(block, NULL);
    if (weir_block_is_whole_segment(block))
        heap->whole_segments[weir_block_has(block, WEIR_BLOCK_SIDE)]--;
    if (next)
        next->previous = previous;
    if (previous) {
        previous->next = next;
        return;
    }
    unsigned list = list_of(block);
    heap->lists[list] = next;
    if (!next) {
        unsigned row = list >> COLUMN_BITS;
        heap->used_columns[row] &= ~(1U << (list % WEIR_HEAP_COLUMNS));
        heap->used_rows &= ~((uint64_t)(heap->used_columns[row] == 0) << row);
    }
}

static WEIR_NOINLINE bool refill_spares(weir_heap *heap, unsigned needed)
{
    while (heap->spare_count < SPARE_BATCH) {
        weir_block *record = weir_pool_take(&weir_block_pool);
        if (!record)
            break;
        weir_block_push(&heap->spares, record);
        heap->spare_count++;
    }
    return heap->spare_count >= needed;
}

static WEIR_NOINLINE void shed_spares(weir_heap *heap, unsigned kept)
{
    for (; heap->spare_count > kept; heap->spare_count--)
        weir_pool_give(&weir_block_pool, weir_block_pop(&heap->spares));
}

WEIR_INLINE bool have_spares(weir_heap *heap, unsigned needed)
{
    return WEIR_LIKELY(heap->spare_count >= needed) || refill_spares(heap, needed);
}

WEIR_INLINE weir_block *take_spare(weir_heap *heap)
{
    heap->spare_count--;
    return weir_block_pop(&heap->spares);
}

/* Release order: the holder of `right` may follow the pointer at once, to see whose block `left` is. */
WEIR_INLINE void join(weir_block *left, weir_block *right)
{
    left->right = right;
    if (right)
        atomic_store_explicit(&right->left, left, memory_order_release);
}

WEIR_INLINE weir_block *split_into(weir_block *block, size_t size, weir_block *rest)
{
    weir_block_set_word(rest, (weir_block_address(block) + size) | (weir_block_word(block) & WEIR_BLOCK_SIDE));
    weir_block_set_holder(rest, NULL); /* An old one may be gone, and a heap may lie at its address now. */
    rest->size = block->size - size;
    rest->tag = block->tag;
    block->size = size;
    join(rest, block->right);
    join(block, rest);
    return rest;
}

WEIR_INLINE void merge(weir_heap *heap, weir_block *left, weir_block *right)
{
    left->size += right->size;
    left->tag = weir_max(left->tag, right->tag);
    join(left, right->right);
    weir_block_push(&heap->spares, right);
    if (WEIR_UNLIKELY(++heap->spare_count > MAX_SPARES))
        shed_spares(heap, MAX_SPARES / 2);
}

/* Only the holder of the heap's lock can make this true or false, so it is safe to ask of anyone's block. */
WEIR_INLINE bool contains(const weir_heap *heap, const weir_block *block)
{
    return block && weir_block_holder(block) == heap;
}

/* The rest's right neighbour is not in the heap, since the block was. */
WEIR_INLINE void return_rest(weir_heap *heap, weir_block *block, size_t size)
{
    if (block->size > size)
        link_block(heap, split_into(block, size, take_spare(heap)));
}

void weir_heap_put(weir_heap *heap, weir_block *block)
{
    weir_block *left = weir_block_left(block);
    weir_block *right = block->right;
    if (contains(heap, right)) {
        unlink_block(heap, right);
        merge(heap, block, right);
    }
    if (contains(heap, left)) {
        unlink_block(heap, left);
        merge(heap, left, block);
        block = left;
    }
    link_block(heap, block);
}

void weir_heap_remove(weir_heap *heap, weir_block *block)
{
    unlink_block(heap, block);
}

/* The smallest block of at least `size` among the first few of a list. */
WEIR_INLINE weir_block *best_of(weir_block *block, size_t size)
{
    weir_block *best = NULL;
    size_t best_size = SIZE_MAX;
    for (unsigned steps = 0; block && steps < QUICK_SEARCH_STEPS; block = block->next, steps++) {
        if (block->size == size)
            return block;
        if (block->size > size && block->size < best_size) {
            best = block;
            best_size = block->size;
        }
    }
    return best;
}

weir_block *weir_heap_take(weir_heap *heap, size_t size, bool side)
{
    unsigned list = list_for(size, side);
    weir_block *block = best_of(heap->lists[list], size);
    if (!block)
        block = best_of(first_after(heap, list, side ? ALL_ROWS : MAIN_ROWS), size);
    if (!block || !have_spares(heap, 1))
        return NULL;
    unlink_block(heap, block);
    return_rest(heap, block, size);
    return block;
}

static size_t padding_for(const weir_block *block, size_t alignment)
{
    return -weir_block_address(block) & (alignment - 1);
}

static bool suits(const weir_block *block, const weir_fit *fit)
{
    return block->size >= fit->size + padding_for(block, fit->alignment) &&
           (block->size <= fit->largest_segment || !weir_block_is_whole_segment(block));
}

static weir_block *next_in(const weir_heap *heap, const weir_block *block, uint64_t rows)
{
    return block->next ? block->next : first_after(heap, list_of(block), rows);
}

weir_block *weir_heap_first_near(const weir_heap *heap, size_t size)
{
    unsigned list = list_for(size, false);
    return heap->lists[list] ? heap->lists[list] : first_after(heap, list, ALL_ROWS);
}

weir_block *weir_heap_next(const weir_heap *heap, const weir_block *block)
{
    return block ? next_in(heap, block, ALL_ROWS) : weir_heap_first_near(heap, 0);
}

static weir_block *first_suitable(const weir_heap *heap, weir_block *block, const weir_fit *fit, uint64_t rows,
                                  size_t steps)
{
    for (; block && steps > 0; block = next_in(heap, block, rows), steps--) {
        if (suits(block, fit))
            return block;
    }
    return NULL;
}

weir_block *weir_heap_take_fit(weir_heap *heap, const weir_fit *fit, bool side)
{
    if (side && fit->size > WEIR_SIDE_SEGMENT)
        return NULL;
    uint64_t rows = side ? ALL_ROWS : MAIN_ROWS;
    unsigned list = list_for(fit->size, side);
    /* The request's own list may be long and all just too small, so most of it comes last. */
    weir_block *block = first_suitable(heap, heap->lists[list], fit, rows, QUICK_SEARCH_STEPS);
    if (!block)
        block = first_suitable(heap, first_after(heap, list, rows), fit, rows, SIZE_MAX);
    if (!block)
        block = first_suitable(heap, heap->lists[list], fit, rows, SIZE_MAX);
    if (!block || !have_spares(heap, 2))
        return NULL;
    unlink_block(heap, block);
    size_t padding = padding_for(block, fit->alignment);
    if (padding) {
        weir_block *front = block;
        block = split_into(front, padding, take_spare(heap));
        link_block(heap, front);
    }
    return_rest(heap, block, fit->size);
    return block;
}

bool weir_heap_touches(const weir_heap *heap, const weir_block *block)
{
    return contains(heap, weir_block_left(block)) || contains(heap, block->right);
}

bool weir_heap_can_extend(const weir_heap *heap, const weir_block *block, size_t size)
{
    return contains(heap, block->right) && block->size + block->right->size >= size;
}

void weir_heap_extend(weir_heap *heap, weir_block *block, size_t size)
{
    weir_block *right = block->right;
    uint64_t tag = block->tag;
    block->tag = right->tag; /* For the rest to inherit. */
    unlink_block(heap, right);
    merge(heap, block, right); /* Leaves a spare for the rest. */
    return_rest(heap, block, size);
    block->tag = tag;
}

weir_block *weir_block_split(weir_block *block, size_t size)
{
    weir_block *rest = weir_pool_take(&weir_block_pool);
    return rest ? split_into(block, size, rest) : NULL;
}

void weir_heap_clear(weir_heap *heap)
{
    shed_spares(heap, 0);
    memset(heap, 0, sizeof *heap);
}
