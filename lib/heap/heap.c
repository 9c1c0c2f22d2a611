#include "lib/heap/heap.h"

#include <string.h>

enum {
    COLUMN_BITS = 5,
    ZONE_ROWS = 32,
    FIRST_ROW_LOG2 = 15,
    QUICK_SEARCH_STEPS = 8,
    SPARE_BATCH = 16,
    MAX_SPARES = 256 /* One heap may only split and another only merge, so spares must flow back. */
};

typedef enum {
    SHARED_HOLES,
    WHOLE_SEGMENTS,
    SMALL_HOLES
} zone;

/* The one list that no quick search reads: blocks below a granule, and the ends that are left alone. */
#define SCRAPS 0U
#define SEGMENT_USE ((uintptr_t)(WEIR_BLOCK_SMALL | WEIR_BLOCK_EXACT))

weir_pool weir_block_pool = WEIR_POOL(weir_block, next);

/* `size` is at least a granule. */
WEIR_INLINE unsigned list_for(zone place, size_t size)
{
    unsigned log2 = weir_log2(size);
    unsigned row = place * ZONE_ROWS + log2 - FIRST_ROW_LOG2;
    return (row << COLUMN_BITS) + (unsigned)(size >> (log2 - COLUMN_BITS)) % WEIR_HEAP_COLUMNS;
}

WEIR_INLINE unsigned list_of(const weir_block *block)
{
    uintptr_t word = weir_block_word(block);
    if (weir_block_is_whole_segment(block))
        return list_for(WHOLE_SEGMENTS, block->size);
    if (block->size < WEIR_GRANULE || (word & WEIR_BLOCK_EXACT))
        return SCRAPS;
    return list_for(word & WEIR_BLOCK_SMALL ? SMALL_HOLES : SHARED_HOLES, block->size);
}

/* The head of the first list after `list` in its zone that has a block. */
WEIR_INLINE weir_block *first_after(const weir_heap *heap, unsigned list)
{
    unsigned row = list >> COLUMN_BITS;
    uint32_t columns = heap->used_columns[row] & (~1U << (list % WEIR_HEAP_COLUMNS));
    if (!columns) {
        uint32_t rows = heap->used_rows[row / ZONE_ROWS] & (~1U << (row % ZONE_ROWS));
        if (!rows)
            return NULL;
        row += (unsigned)__builtin_ctz(rows) - row % ZONE_ROWS;
        columns = heap->used_columns[row];
    }
    return heap->lists[(row << COLUMN_BITS) + (unsigned)__builtin_ctz(columns)];
}

WEIR_INLINE void link_block(weir_heap *heap, weir_block *block)
{
    unsigned list = list_of(block);
    weir_block *head = heap->lists[list];
    assert(!weir_block_has(block, WEIR_BLOCK_LIVE | WEIR_BLOCK_SLOT | WEIR_BLOCK_SPAN | WEIR_BLOCK_CAPTURED));
    weir_block_set_holder(block, heap);
    if (weir_block_is_whole_segment(block))
        heap->whole_bytes += block->size;
    block->next = head;
    block->previous = NULL;
    heap->lists[list] = block;
    if (head) {
        head->previous = block;
    } else {
        unsigned row = list >> COLUMN_BITS;
        heap->used_columns[row] |= 1U << (list % WEIR_HEAP_COLUMNS);
        heap->used_rows[row / ZONE_ROWS] |= 1U << (row % ZONE_ROWS);
    }
}

WEIR_INLINE void unlink_block(weir_heap *heap, weir_block *block)
{
    weir_block *next = block->next;
    weir_block *previous = block->previous;
    assert(weir_heap_contains(heap, block));
    weir_block_set_holder(block, NULL);
    if (weir_block_is_whole_segment(block))
        heap->whole_bytes -= block->size;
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
        if (!heap->used_columns[row])
            heap->used_rows[row / ZONE_ROWS] &= ~(1U << (row % ZONE_ROWS));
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
    weir_block_set_word(rest, (weir_block_address(block) + size) | (weir_block_word(block) & SEGMENT_USE));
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

WEIR_INLINE void set_use(weir_block *block, uintptr_t use)
{
    weir_block_set_word(block, (weir_block_word(block) & ~SEGMENT_USE) | use);
}

void weir_heap_add_segment(weir_heap *heap, weir_block *block)
{
    set_use(block, heap->budget ? WEIR_BLOCK_EXACT : 0);
    link_block(heap, block);
}

void weir_heap_put(weir_heap *heap, weir_block *block)
{
    weir_block *left = weir_block_left(block);
    weir_block *right = block->right;
    if (weir_heap_contains(heap, right)) {
        unlink_block(heap, right);
        merge(heap, block, right);
    }
    if (weir_heap_contains(heap, left)) {
        unlink_block(heap, left);
        merge(heap, left, block);
        block = left;
    }
    if (weir_block_is_whole_segment(block) && heap->budget) {
        if (!weir_block_has(block, SEGMENT_USE))
            atomic_fetch_sub_explicit(&heap->budget->shared_bytes, block->size, memory_order_relaxed);
        set_use(block, WEIR_BLOCK_EXACT);
    }
    link_block(heap, block);
}

void weir_heap_remove(weir_heap *heap, weir_block *block)
{
    unlink_block(heap, block);
}

WEIR_INLINE size_t padding_for(const weir_block *block, weir_fit fit)
{
    return fit.alignment == WEIR_ALIGNMENT ? 0 : -weir_block_address(block) & (fit.alignment - 1);
}

WEIR_INLINE bool holds(const weir_block *block, weir_fit fit)
{
    return block->size >= fit.size + padding_for(block, fit);
}

/* The smallest block that holds the fit, among the first few of a list. */
WEIR_INLINE weir_block *best_of(weir_block *block, weir_fit fit)
{
    weir_block *best = NULL;
    size_t best_size = SIZE_MAX;
    for (unsigned steps = 0; block && steps < QUICK_SEARCH_STEPS; block = block->next, steps++) {
        if (block->size < best_size && holds(block, fit)) {
            if (block->size == fit.size)
                return block;
            best = block;
            best_size = block->size;
        }
    }
    return best;
}

WEIR_INLINE weir_block *find(const weir_heap *heap, zone place, weir_fit fit)
{
    unsigned list = list_for(place, fit.size);
    weir_block *block = best_of(heap->lists[list], fit);
    if (!block)
        block = best_of(first_after(heap, list), fit);
    if (!block && fit.alignment > WEIR_ALIGNMENT)
        block = first_after(heap, list_for(place, weir_fit_padded_size(fit)));
    return block;
}

WEIR_INLINE uintptr_t use_for(const weir_block *segment, weir_fit fit)
{
    size_t pages = weir_round_up(fit.size + padding_for(segment, fit), WEIR_SMALL_SEGMENT);
    if (segment->size > pages + pages / WEIR_EXACT_SHARE)
        return 0;
    return weir_fit_is_small(fit) ? WEIR_BLOCK_SMALL : WEIR_BLOCK_EXACT;
}

/* Gives a whole segment its use. True if what the block leaves of it is to be left alone. */
WEIR_INLINE bool open_segment(weir_budget *budget, weir_block *segment, weir_fit fit)
{
    uintptr_t use = use_for(segment, fit);
    set_use(segment, use);
    if (use)
        return false;
    atomic_fetch_add_explicit(&budget->shared_bytes, segment->size, memory_order_relaxed);
    return segment->size - fit.size < segment->size / WEIR_UNSHARED_END_SHARE;
}

WEIR_INLINE weir_block *cut(weir_heap *heap, weir_block *block, weir_fit fit)
{
    size_t padding = padding_for(block, fit);
    if (!have_spares(heap, padding ? 2 : 1))
        return NULL;
    unlink_block(heap, block);
    bool spares_end = weir_block_is_whole_segment(block) && heap->budget && open_segment(heap->budget, block, fit);
    if (padding) {
        weir_block *front = block;
        block = split_into(front, padding, take_spare(heap));
        link_block(heap, front);
    }
    if (block->size > fit.size) {
        weir_block *rest = split_into(block, fit.size, take_spare(heap));
        if (spares_end)
            set_use(rest, WEIR_BLOCK_EXACT);
        link_block(heap, rest);
    }
    return block;
}

WEIR_INLINE bool may_share(const weir_budget *budget, const weir_block *segment, weir_fit fit)
{
    if (segment->size / WEIR_FAR_SMALLER > fit.size &&
        segment->size > atomic_load_explicit(&budget->least_guarded, memory_order_relaxed) &&
        segment->size <= atomic_load_explicit(&budget->most_guarded, memory_order_relaxed))
        return false;
    return atomic_load_explicit(&budget->shared_bytes, memory_order_relaxed) + segment->size <=
           atomic_load_explicit(&budget->limit, memory_order_relaxed);
}

WEIR_INLINE weir_block *take(weir_heap *heap, weir_fit fit)
{
    bool small = heap->budget && weir_fit_is_small(fit);
    weir_block *block = find(heap, small ? SMALL_HOLES : SHARED_HOLES, fit);
    if (heap->whole_bytes >= fit.size && (!block || (!small && block->size > fit.size))) {
        weir_block *whole = find(heap, WHOLE_SEGMENTS, fit);
        if (whole && (!block || (whole->size < block->size && whole->size > WEIR_SMALL_SEGMENT)) &&
            (!heap->budget || use_for(whole, fit) || (!block && !small && may_share(heap->budget, whole, fit))))
            block = whole;
    }
    return block ? cut(heap, block, fit) : NULL;
}

weir_block *weir_heap_take(weir_heap *heap, size_t size)
{
    return take(heap, (weir_fit){size, WEIR_ALIGNMENT});
}

weir_block *weir_heap_take_fit(weir_heap *heap, weir_fit fit)
{
    return take(heap, fit);
}

weir_block *weir_heap_cut(weir_heap *heap, weir_block *block, weir_fit fit)
{
    return holds(block, fit) ? cut(heap, block, fit) : NULL;
}

static weir_block *first_in(const weir_heap *heap, zone place)
{
    unsigned list = place * ZONE_ROWS << COLUMN_BITS;
    return heap->lists[list] ? heap->lists[list] : first_after(heap, list);
}

static weir_block *next_in_zone(const weir_heap *heap, const weir_block *block)
{
    return block->next ? block->next : first_after(heap, list_of(block));
}

weir_block *weir_heap_next(const weir_heap *heap, const weir_block *block)
{
    weir_block *next = block ? next_in_zone(heap, block) : NULL;
    for (zone place = block ? (list_of(block) >> COLUMN_BITS) / ZONE_ROWS + 1 : 0; !next && place <= SMALL_HOLES;
         place++)
        next = first_in(heap, place);
    return next;
}

weir_block *weir_heap_next_whole(const weir_heap *heap, const weir_block *block)
{
    return block ? next_in_zone(heap, block) : first_in(heap, WHOLE_SEGMENTS);
}

weir_block *weir_heap_take_anywhere(weir_heap *heap, weir_fit fit)
{
    weir_block *best = NULL;
    for (weir_block *block = NULL; (block = weir_heap_next(heap, block));) {
        if (holds(block, fit) && (!best || block->size < best->size))
            best = block;
    }
    return best ? weir_heap_cut(heap, best, fit) : NULL;
}

weir_block *weir_heap_whole_from(const weir_heap *heap, size_t size)
{
    size = weir_max(size, WEIR_GRANULE);
    return size <= heap->whole_bytes ? find(heap, WHOLE_SEGMENTS, (weir_fit){size, WEIR_ALIGNMENT}) : NULL;
}

weir_block *weir_heap_whole_below(const weir_heap *heap, size_t size)
{
    unsigned lowest = list_for(WHOLE_SEGMENTS, WEIR_GRANULE);
    unsigned list = list_for(WHOLE_SEGMENTS, weir_min(size, WEIR_MAX_BYTES));
    for (; heap->whole_bytes > 0 && list >= lowest; list--) {
        if (!heap->used_columns[list >> COLUMN_BITS])
            list -= list % WEIR_HEAP_COLUMNS;
        else if (heap->lists[list] && heap->lists[list]->size < size)
            return heap->lists[list];
    }
    return NULL;
}

bool weir_heap_can_extend(const weir_heap *heap, const weir_block *block, size_t size)
{
    return weir_heap_contains(heap, block->right) && block->size + block->right->size >= size;
}

void weir_heap_extend(weir_heap *heap, weir_block *block, size_t size)
{
    weir_block *right = block->right;
    uint64_t tag = block->tag;
    block->tag = right->tag; /* For the rest to inherit. */
    unlink_block(heap, right);
    merge(heap, block, right); /* Leaves a spare for the rest. */
    if (block->size > size)
        link_block(heap, split_into(block, size, take_spare(heap)));
    block->tag = tag;
}

weir_block *weir_block_split(weir_block *block, size_t size)
{
    weir_block *rest = weir_pool_take(&weir_block_pool);
    if (rest) /* The rest of an exact segment would serve nobody. */
        weir_block_set_flags(split_into(block, size, rest), WEIR_BLOCK_EXACT, false);
    return rest;
}

size_t weir_heap_check(const weir_heap *heap)
{
    size_t bytes[2] = {0}; /* In holes, and in whole segments. */
    for (const weir_block *block = NULL; (block = weir_heap_next(heap, block));) {
        assert(weir_heap_contains(heap, block) && !weir_heap_contains(heap, block->right));
        assert(block == (block->previous ? block->previous->next : heap->lists[list_of(block)]));
        assert(!block->right || weir_block_left(block->right) == block);
        bytes[weir_block_is_whole_segment(block)] += block->size;
    }
    assert(bytes[1] == heap->whole_bytes);
    return bytes[0] + bytes[1];
}

void weir_heap_clear(weir_heap *heap)
{
    weir_budget *budget = heap->budget;
    shed_spares(heap, 0);
    memset(heap, 0, sizeof *heap);
    heap->budget = budget;
}
