#include "lib/debug/guard.h"

#include "lib/debug/options.h"

/* A prime, since addresses of interest are often a power of two apart. */
enum {
    BUCKETS = 32749
};

static weir_lock lock;
static weir_guard *buckets[BUCKETS];

/* A larger alignment would cost as much again. */
size_t weir_guard_front(size_t alignment)
{
    return alignment <= WEIR_GRANULE ? weir_round_up(weir_debug.redzone, alignment) : 0;
}

/* The block map needs a granule between the starts of heap blocks, and so between a moved start and the block's end. */
size_t weir_guard_span(const weir_arena *arena, size_t bytes, size_t front, size_t alignment)
{
    size_t span = front + bytes + weir_debug.redzone;
    return weir_arena_takes_slot(arena, span, alignment) ? span : weir_max(span, front + WEIR_GRANULE);
}

/* Under the lock. `*link` is NULL if there is no such record. */
static weir_guard **find_link(const void *ptr)
{
    weir_guard **link = &buckets[(uintptr_t)ptr / WEIR_ALIGNMENT % BUCKETS];
    while (*link && (*link)->about.ptr != ptr)
        link = &(*link)->next_in_bucket;
    return link;
}

void weir_guard_attach(weir_guard *guard)
{
    weir_block *block = guard->block;
    weir_block_set_word(block, weir_block_word(block) + guard->front);
    if (weir_block_has(block, WEIR_BLOCK_LIVE))
        weir_block_make_live(block);
    guard->next_in_bucket = NULL;
    weir_lock_acquire(&lock);
    *find_link(guard->about.ptr) = guard;
    weir_lock_release(&lock);
}

void weir_guard_detach(weir_guard *guard)
{
    weir_lock_acquire(&lock);
    *find_link(guard->about.ptr) = guard->next_in_bucket;
    weir_lock_release(&lock);
    weir_block_set_word(guard->block, weir_block_word(guard->block) - guard->front);
}

weir_guard *weir_guard_of(const weir_block *block)
{
    if (!weir_debug.guards)
        return NULL;
    weir_lock_acquire(&lock);
    weir_guard *guard = *find_link((void *)weir_block_address(block));
    weir_lock_release(&lock);
    return guard;
}

void weir_guard_describe(weir_guard *guard, const weir_biography *about)
{
    weir_lock_acquire(&lock);
    guard->about = *about;
    weir_lock_release(&lock);
}

bool weir_guard_recall(const void *ptr, weir_biography *about)
{
    weir_lock_acquire(&lock);
    const weir_guard *guard = *find_link(ptr);
    bool freed = guard && guard->about.freed.depth > 0;
    if (freed)
        *about = guard->about;
    weir_lock_release(&lock);
    return freed;
}

/* The least pointer in the bucket above `after`, or NULL. That order survives changes to the bucket. */
static char *next_in(size_t bucket, const char *after)
{
    char *least = NULL;
    weir_lock_acquire(&lock);
    for (const weir_guard *guard = buckets[bucket]; guard; guard = guard->next_in_bucket) {
        if ((uintptr_t)guard->about.ptr > (uintptr_t)after &&
            (!least || (uintptr_t)guard->about.ptr < (uintptr_t)least))
            least = guard->about.ptr;
    }
    weir_lock_release(&lock);
    return least;
}

void weir_guards_visit_live(const weir_arena *arena, void (*visit)(weir_guard *guard))
{
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        for (char *ptr = NULL; (ptr = next_in(bucket, ptr));) {
            weir_block *block = weir_block_borrow(ptr);
            weir_guard *guard = block ? weir_guard_of(block) : NULL;
            if (guard && guard->arena == arena)
                visit(guard);
            if (block)
                weir_block_return(block);
        }
    }
}
