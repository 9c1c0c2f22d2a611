/* blocks.c: allocates, uses, passes on, resizes and frees blocks, in every way that there is. */
#include <unistd.h>

#include "test/soak/soak.h"

enum {
    UNIT = 256,
    SIZE_BITS = 24,
    BURST_BLOCKS = 400
};

typedef struct {
    char *ptr;
    size_t bytes;
    void *stream; /* All work on the block is ordered before the end of this shared stream. */
    weir_kind kind;
    int device;
    uint32_t value;
    bool reaches_peers;
    atomic_bool busy; /* Held by the thread that works on this slot. */
} model_block;

static model_block blocks[LOYAL_BLOCK_SLOTS];
static weir_arena *named_arena;

/* Each live block's start and size in one word. Relaxed, so that TSan learns no order from them. */
static _Atomic(uint64_t) extents[LOYAL_BLOCK_SLOTS];

static size_t slot_count(void)
{
    return this_round.plan->loyal ? LOYAL_BLOCK_SLOTS : BLOCK_SLOTS;
}

static void set_extent(const model_block *block, size_t bytes)
{
    uint64_t start = (uintptr_t)block->ptr / UNIT;
    uint64_t units = (bytes + UNIT - 1) / UNIT;
    atomic_store_explicit(&extents[block - blocks], start << SIZE_BITS | units, memory_order_relaxed);
    for (const model_block *other = blocks; units > 0 && other < blocks + slot_count(); other++) {
        uint64_t extent = atomic_load_explicit(&extents[other - blocks], memory_order_relaxed);
        uint64_t other_start = extent >> SIZE_BITS;
        uint64_t other_units = extent % (1 << SIZE_BITS);
        assert_that(other == block || other_units == 0 || other_start >= start + units ||
                    start >= other_start + other_units);
    }
}

static bool named_arena_reaches_peers(void)
{
    return this_round.devices > 1 && !gpu_is_real();
}

void open_arenas(void)
{
    const char *conf = named_arena_reaches_peers() ? "peer_access=on" : NULL;
    assert_ok(weir_arena_create("named", WEIR_DEVICE, 0, conf, 0, NULL, &named_arena));
}

static void write_value(worker *self, model_block *block, void *stream)
{
    block->value = write_on_stream(self, stream, block->ptr, block->bytes);
    block->stream = shared_stream_after(self, stream);
}

static weir_status allocate_somehow(worker *self, model_block *block, size_t alignment, void *stream)
{
    void **ptr = (void **)&block->ptr;
    weir_arena *arena = named_arena;
    bool named = block->kind == WEIR_DEVICE && block->device == 0 && chance(self, 15);
    bool ordered = chance(self, 80);
    block->reaches_peers = named ? named_arena_reaches_peers() : block->kind != WEIR_DEVICE;
    if (!named && alignment == 0)
        return ordered ? weir_malloc_async(ptr, block->bytes, block->kind, stream)
                       : weir_malloc(ptr, block->bytes, block->kind);
    if (!named)
        assert_ok(weir_arena_default(block->kind, block->device, &arena));
    return ordered ? weir_arena_malloc_async(arena, ptr, block->bytes, alignment, stream)
                   : weir_arena_malloc(arena, ptr, block->bytes, alignment);
}

static size_t any_large_size(worker *self)
{
    return random_size(&self->random, 19, 23) & ~(size_t)3;
}

static void allocate_plainly(worker *self, model_block *block)
{
    use_device(self, block->device = 0);
    block->kind = WEIR_DEVICE;
    block->bytes = this_round.plan->crowded ? any_large_size(self) : any_size(self, WEIR_DEVICE);
    block->reaches_peers = false;
    void *stream = this_round.plan->crowded ? any_stream(self) : any_shared_stream(self);
    if (!granted(self, weir_malloc_async((void **)&block->ptr, block->bytes, WEIR_DEVICE, stream)))
        return;
    self->allocations++;
    begin_use(block->kind, block->bytes);
    set_extent(block, block->bytes);
    write_value(self, block, stream);
}

static void release_plainly(worker *self, model_block *block)
{
    use_device(self, block->device);
    read_on_stream(self, block->stream, block->ptr, block->bytes, block->value);
    set_extent(block, 0);
    end_use_on(block->stream, block->kind, block->bytes);
    assert_ok(weir_free_async(block->ptr, block->stream));
    block->ptr = NULL;
}

static void allocate(worker *self, model_block *block)
{
    use_device(self, block->device = any_device(self));
    void *stream = any_stream(self);
    size_t alignment = chance(self, 10) ? (size_t)UNIT << random_below(&self->random, 10) : 0;
    block->kind = chance(self, 70) ? WEIR_DEVICE : chance(self, 70) ? WEIR_PINNED : WEIR_MANAGED;
    block->bytes = any_size(self, block->kind);
    if (!granted(self, allocate_somehow(self, block, alignment, stream)))
        return;
    self->allocations++;
    weir_pointer_attributes end = info_of(block->ptr + block->bytes - 1);
    assert_that((uintptr_t)block->ptr % (alignment ? alignment : UNIT) == 0);
    assert_that(end.owner && end.kind == block->kind && end.device == block->device);
    set_extent(block, block->bytes);
    if (block->kind != WEIR_DEVICE)
        write_on_host(self, block->ptr, block->bytes);
    begin_use(block->kind, block->bytes);
    if (chance(self, 95)) {
        write_value(self, block, stream);
        return;
    }
    end_use(block->kind, block->bytes);
    set_extent(block, 0);
    /* No work has touched it, so any free will do. */
    assert_ok(chance(self, 50) ? weir_free_idle(block->ptr) : weir_free_async(block->ptr, any_stream(self)));
    block->ptr = NULL;
}

/* The reader's device stays current. */
static void *read_elsewhere(worker *self, const model_block *block)
{
    int device = block->reaches_peers && chance(self, 30) ? any_device(self) : block->device;
    use_device(self, device);
    void *reader = device == block->device ? any_stream(self) : any_named_stream(self);
    use_device(self, block->device);
    if (reader != block->stream)
        gpu_follow(reader, block->stream);
    use_device(self, device);
    read_on_stream(self, reader, block->ptr, block->bytes, block->value);
    return reader;
}

static void free_in_callback(void *ptr)
{
    assert_ok(weir_free(ptr));
}

static void free_once_idle(const model_block *block, void *last)
{
    gpu_synchronize_stream(last);
    if (block->kind != WEIR_DEVICE)
        read_on_host(block->ptr, block->bytes, block->value);
    assert_ok(weir_free_idle(block->ptr));
}

static void release(worker *self, model_block *block)
{
    while (chance(self, 15))
        assert_ok(weir_record_use(block->ptr, read_elsewhere(self, block)));
    void *last = read_elsewhere(self, block);
    end_use_on(last, block->kind, block->bytes);
    set_extent(block, 0);
    if (chance(self, 2)) {
        free_once_idle(block, last);
    } else if (chance(self, 2) && !gpu_lack_of(GPU_CALLBACKS)) {
        gpu_call_back(last, free_in_callback, block->ptr);
    } else {
        /* Only the thread's own stream depends on the current device in a free. */
        use_device(self, last == WEIR_STREAM_PER_THREAD || chance(self, 80) ? self->device : any_device(self));
        assert_ok(chance(self, 15) ? weir_free(block->ptr) : weir_free_async(block->ptr, last));
    }
    block->ptr = NULL;
}

static void resize(worker *self, model_block *block)
{
    size_t bytes = 4 + 4 * random_below(&self->random, block->bytes * 3 / 8 + 1);
    size_t kept = bytes < block->bytes ? bytes : block->bytes;
    use_device(self, block->device);
    set_extent(block, kept);
    weir_status status =
        chance(self, 30) ? weir_resize(block->ptr, bytes) : weir_resize_async(block->ptr, bytes, block->stream);
    if (status == WEIR_ERR_NO_MEMORY && bytes > block->bytes)
        return;
    assert_ok(status);
    begin_use(block->kind, bytes - kept);
    end_use_on(block->stream, block->kind, block->bytes - kept);
    set_extent(block, block->bytes = bytes);
    read_on_stream(self, block->stream, block->ptr, kept, block->value);
    write_value(self, block, block->stream);
}

bool step_block(worker *self)
{
    model_block *block = &blocks[random_below(&self->random, slot_count())];
    if (atomic_exchange(&block->busy, true))
        return false;
    if (this_round.plan->loyal && chance(self, 94))
        (block->ptr ? release_plainly : allocate_plainly)(self, block);
    else if (this_round.plan->crowded && !block->ptr && chance(self, 70))
        allocate_plainly(self, block);
    else
        (!block->ptr ? allocate : chance(self, 10) ? resize : release)(self, block);
    atomic_store(&block->busy, false);
    return true;
}

void use_short_lived_stream(worker *self)
{
    void *ptr;
    size_t bytes = any_large_size(self);
    soak_stream stream = open_any_stream(self);
    if (granted(self, weir_malloc_async(&ptr, bytes, WEIR_DEVICE, stream.handle))) {
        self->allocations++;
        begin_use(WEIR_DEVICE, bytes);
        read_on_stream(self, stream.handle, ptr, bytes, write_on_stream(self, stream.handle, ptr, bytes));
        end_use_on(stream.handle, WEIR_DEVICE, bytes);
        assert_ok(weir_free_async(ptr, stream.handle));
    }
    /* The stand-in has a few hundred queues, and reuses one only when the host knows that its work is done. */
    if (chance(self, 50))
        gpu_synchronize_stream(stream.handle);
    close_stream(stream);
}

void use_many_small_blocks(worker *self)
{
    void *burst[BURST_BLOCKS];
    void *stream = own_stream(self)->handle;
    size_t bytes = random_size(&self->random, 14, 16) & ~(size_t)3;
    size_t count = 0;
    while (count < BURST_BLOCKS && granted(self, weir_malloc_async(&burst[count], bytes, WEIR_DEVICE, stream)))
        count++;
    begin_use(WEIR_DEVICE, count * bytes);
    for (size_t index = 0; index < count; index++) {
        if (chance(self, 1))
            write_on_stream(self, stream, burst[index], bytes);
        assert_ok(weir_free_async(burst[index], stream));
    }
    end_use_on(stream, WEIR_DEVICE, count * bytes);
}

void loop_on_own_stream(worker *self)
{
    enum {
        ROUNDS = 140,
        USED_ROUNDS = 4
    };
    void *ptr;
    void *stream = own_stream(self)->handle;
    size_t bytes = any_size(self, WEIR_DEVICE);
    begin_use(WEIR_DEVICE, bytes);
    for (int left = ROUNDS; left > 0 && granted(self, weir_malloc_async(&ptr, bytes, WEIR_DEVICE, stream)); left--) {
        if (left <= USED_ROUNDS)
            read_on_stream(self, stream, ptr, bytes, write_on_stream(self, stream, ptr, bytes));
        assert_ok(weir_free_async(ptr, stream));
    }
    end_use_on(stream, WEIR_DEVICE, bytes);
}

static bool held_bytes_add_up(weir_kind kind, size_t live)
{
    return kind_stat(kind, "held_bytes") == live + kind_stat(kind, "rounding_bytes") + kind_stat(kind, "cached_bytes") +
                                                kind_stat(kind, "pending_bytes") + kind_stat(kind, "fragmented_bytes");
}

void finish_blocks(worker *self)
{
    size_t live[WEIR_PINNED + 1] = {0};
    for (const model_block *block = blocks; block < blocks + slot_count(); block++)
        live[block->kind] += block->ptr ? block->bytes : 0;
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        assert_that(kind_stat(kind, "live_bytes") == live[kind]);
        /* weir's own thread may be releasing memory between one figure and the next. */
        for (unsigned naps = 0; !held_bytes_add_up(kind, live[kind]); naps++) {
            assert_that(this_round.plan->releases_when_idle && naps < PATIENCE_MILLISECONDS);
            usleep(1000);
        }
    }
    for (model_block *block = blocks; block < blocks + slot_count(); block++) {
        if (!block->ptr)
            continue;
        use_device(self, block->device);
        read_on_stream(self, block->stream, block->ptr, block->bytes, block->value);
        set_extent(block, 0);
        end_use(block->kind, block->bytes);
        assert_ok(weir_free(block->ptr));
        block->ptr = NULL;
    }
    assert_ok(weir_arena_destroy(named_arena));
}
