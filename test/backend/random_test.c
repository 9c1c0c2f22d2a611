/* Seeded threads allocate, use, pass on, resize and free blocks of every kind on streams that lag at random.
 *
 * The model is a table of live blocks and the value that each holds. Kernels and the host write and check the values,
 * the stand-in checks the order of all accesses, and the statistics must agree with the table. WEIR_TEST_SEED and
 * WEIR_TEST_STEPS change the run. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/support/gpu.h"

enum {
    THREADS = 3,
    SHARED_STREAMS = 4,
    OWN_STREAMS = 2,
    SLOTS = 48
};

typedef struct {
    atomic_bool busy; /* Held by the thread that works on this slot. */
    void *ptr;
    size_t bytes;
    weir_kind kind;
    uint32_t value;
    void *stream; /* All work on the block is ordered before the end of this shared stream. */
} model_block;

typedef struct {
    uint64_t random;
    void *own[OWN_STREAMS];
    bool registered[OWN_STREAMS];
} worker;

static model_block blocks[SLOTS];
static void *shared[SHARED_STREAMS];
static uint64_t steps;
static atomic_uint next_value;
static atomic_uint allocations;
static atomic_uint refusals;

static bool chance(worker *self, unsigned percent)
{
    return random_below(&self->random, 100) < percent;
}

static void *shared_stream(worker *self)
{
    return shared[random_below(&self->random, SHARED_STREAMS)];
}

static void *any_stream(worker *self)
{
    if (chance(self, 50))
        return shared_stream(self);
    return chance(self, 15) ? gpu_thread_stream() : self->own[random_below(&self->random, OWN_STREAMS)];
}

static void lag(worker *self, void *stream)
{
    if (chance(self, 30))
        gpu_delay(stream, (uint32_t)random_below(&self->random, 150));
}

static void write_value(worker *self, model_block *block, void *stream)
{
    block->value = ++next_value;
    lag(self, stream);
    gpu_fill(stream, block->ptr, block->bytes, block->value);
    block->stream = shared_stream(self);
    for (size_t index = 0; index < SHARED_STREAMS; index++)
        block->stream = shared[index] == stream ? stream : block->stream;
    if (block->stream != stream)
        gpu_follow(block->stream, stream);
}

static void allocate(worker *self, model_block *block)
{
    void *stream = any_stream(self);
    weir_arena *arena;
    size_t alignment = chance(self, 10) ? (size_t)256 << random_below(&self->random, 10) : 0;
    block->kind = chance(self, 70) ? WEIR_DEVICE : chance(self, 70) ? WEIR_PINNED : WEIR_MANAGED;
    block->bytes = random_size(&self->random, 6, 22);
    assert_ok(chance(self, 15) && block->kind == WEIR_DEVICE ? weir_arena_find("extra", &arena)
                                                             : weir_arena_default(block->kind, 0, &arena));
    weir_status status = chance(self, 20) ? weir_arena_malloc(arena, &block->ptr, block->bytes, alignment)
                         : alignment || chance(self, 20)
                             ? weir_arena_malloc_async(arena, &block->ptr, block->bytes, alignment, stream)
                             : weir_malloc_async(&block->ptr, block->bytes, block->kind, stream);
    if (status == WEIR_ERR_NO_MEMORY) {
        refusals++;
        return;
    }
    assert_ok(status);
    allocations++;
    if ((uintptr_t)block->ptr % (alignment ? alignment : 256) != 0 || info_of(block->ptr).kind != block->kind)
        abort();
    if (block->kind != WEIR_DEVICE)
        host_fill(block->ptr, block->bytes, 0);
    if (chance(self, 5)) { /* Never touched, so any free will do. */
        assert_ok(chance(self, 50) ? weir_free_idle(block->ptr) : weir_free_async(block->ptr, any_stream(self)));
        block->ptr = NULL;
        return;
    }
    write_value(self, block, stream);
}

static void *read_elsewhere(worker *self, const model_block *block)
{
    void *reader = any_stream(self);
    if (reader != block->stream)
        gpu_follow(reader, block->stream);
    lag(self, reader);
    gpu_expect(reader, block->ptr, block->bytes, block->value);
    return reader;
}

static void release(worker *self, model_block *block)
{
    void *last = read_elsewhere(self, block);
    if (chance(self, 20)) {
        assert_ok(weir_free(block->ptr));
    } else if (chance(self, 3)) {
        gpu_synchronize_stream(last);
        if (block->kind != WEIR_DEVICE)
            host_expect(block->ptr, block->bytes, block->value);
        assert_ok(weir_free_idle(block->ptr));
    } else {
        while (chance(self, 20))
            assert_ok(weir_record_use(block->ptr, read_elsewhere(self, block)));
        assert_ok(weir_free_async(block->ptr, last));
    }
    block->ptr = NULL;
}

static void resize(worker *self, model_block *block)
{
    size_t bytes = 1 + random_below(&self->random, 2 * block->bytes);
    weir_status status =
        chance(self, 30) ? weir_resize(block->ptr, bytes) : weir_resize_async(block->ptr, bytes, block->stream);
    if (status == WEIR_ERR_NO_MEMORY && bytes > block->bytes)
        return;
    assert_ok(status);
    block->bytes = bytes;
    write_value(self, block, block->stream);
}

static void replace_own_stream(worker *self, size_t index)
{
    if (self->registered[index])
        assert_ok(weir_stream_unregister(self->own[index]));
    if (!self->own[index] || chance(self, 50)) {
        if (self->own[index])
            gpu_destroy_stream(self->own[index]);
        self->own[index] = gpu_stream();
    }
    self->registered[index] = chance(self, 50);
    if (self->registered[index])
        assert_ok(weir_stream_register(self->own[index]));
}

static void *work(void *argument)
{
    worker *self = argument;
    gpu_use_device(0);
    for (size_t index = 0; index < OWN_STREAMS; index++)
        replace_own_stream(self, index);
    for (uint64_t step = 1; step <= steps; step++) {
        model_block *block = &blocks[random_below(&self->random, SLOTS)];
        if (atomic_exchange(&block->busy, true))
            continue;
        (!block->ptr ? allocate : chance(self, 10) ? resize : release)(self, block);
        atomic_store(&block->busy, false);
        if (chance(self, 5))
            replace_own_stream(self, random_below(&self->random, OWN_STREAMS));
        if (step % 400 == 0)
            gpu_synchronize();
        if (step % 1000 == 0)
            assert_ok(weir_trim());
    }
    return NULL;
}

static void check_against_model(void)
{
    size_t live[WEIR_PINNED + 1] = {0};
    for (const model_block *block = blocks; block < blocks + SLOTS; block++) {
        for (const model_block *other = blocks; block->ptr && other < block; other++)
            cr_assert(!other->ptr || !overlap(block->ptr, block->bytes, other->ptr, other->bytes));
        live[block->kind] += block->ptr ? block->bytes : 0;
    }
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
        cr_assert_eq(kind_stat(kind, "live_bytes"), live[kind]);
    for (const model_block *block = blocks; block < blocks + SLOTS; block++) {
        if (block->ptr)
            gpu_expect(block->stream, block->ptr, block->bytes, block->value);
        assert_ok(weir_free(block->ptr));
    }
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
        cr_assert_eq(kind_stat(kind, "reusable_bytes") + kind_stat(kind, "pending_bytes") >= live[kind], true);
    assert_ok(weir_trim());
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
        cr_assert_eq(kind_stat(kind, "held_bytes") + kind_stat(kind, "reusable_bytes") + kind_stat(kind, "live_blocks"),
                     0);
}

static void run(const char *conf, size_t device_limit, uint64_t seed)
{
    weir_arena *extra;
    worker workers[THREADS] = {{0}};
    pthread_t threads[THREADS];
    seed += 100 * test_setting("WEIR_TEST_SEED", 0);
    steps = test_setting("WEIR_TEST_STEPS", 4000);
    fprintf(stderr, "options '%s', WEIR_TEST_SEED=%" PRIu64 "\n", conf, seed / 100);
    gpu_start(conf);
    assert_ok(weir_arena_create("extra", WEIR_DEVICE, 0, NULL, 0, NULL, &extra));
    shared[1] = gpu_stream();
    shared[2] = gpu_registered_stream();
    shared[3] = gpu_registered_stream();
    for (size_t index = 0; index < THREADS; index++) {
        workers[index].random = seed * THREADS + index;
        threads[index] = start_thread(work, &workers[index]);
    }
    for (size_t index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    cr_assert_gt(allocations, steps);
    cr_assert(device_limit != SIZE_MAX || refusals == 0);
    cr_assert_leq(stat_of("device.peak_held_bytes"), device_limit);
    check_against_model();
    gpu_finish();
}

Test(random, with_default_options)
{
    run("", SIZE_MAX, 1);
}

Test(random, waiting_whenever_possible)
{
    run("device.pending_limit=0,pinned.pending_limit=0,managed.pending_limit=0,device.segment_step=64KiB", SIZE_MAX, 2);
}

Test(random, under_tight_limits)
{
    run("device.limit=12MiB,pinned.limit=6MiB,managed.limit=5MiB", 12 * MIB, 3);
}

Test(random, in_one_initial_segment)
{
    run("device.limit=20MiB,device.initial=16MiB", 20 * MIB, 4);
}

Test(random, shedding_idle_memory)
{
    run("device.cache_limit=4MiB,managed.pooling=off", SIZE_MAX, 5);
}

Test(random, never_blocking)
{
    run("nonblocking=true", SIZE_MAX, 6);
}
