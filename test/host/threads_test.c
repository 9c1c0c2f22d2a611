/* Threads on the host backend, which has no lock of its own that could hide a data race from TSan. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/support/checks.h"

enum {
    THREADS = 4,
    STREAMS = 200, /* More than weir keeps records for. */
    SLOTS = 128,
    STEPS = 30000
};

static _Atomic(size_t *) slots[SLOTS];
static char streams[STREAMS];

/* The first and last words hold the size, and the write is plain, so TSan sees any unordered reuse. */
static size_t *make_block(uint64_t *random, void *stream)
{
    size_t bytes = random_size(random, 4, 21) & ~(size_t)7;
    weir_kind kind = random_below(random, 4) ? WEIR_DEVICE : (weir_kind)random_below(random, 4);
    size_t *block = random_below(random, 5) ? take_on(bytes, kind, stream) : take(bytes, kind);
    block[0] = block[bytes / 8 - 1] = bytes;
    return block;
}

static void drop_block(size_t *block, uint64_t *random, void *stream)
{
    if (block[block[0] / 8 - 1] != block[0] || !info_of(&block[block[0] / 8 - 1]).owner)
        abort();
    if (random_below(random, 8) == 0)
        assert_ok(weir_record_use(block, &streams[random_below(random, STREAMS)]));
    if (random_below(random, 8) == 0)
        assert_ok(weir_resize_async(block, block[0] / 2, stream));
    uint64_t way = random_below(random, 8);
    assert_ok(way == 0 ? weir_free(block) : way == 1 ? weir_free_idle(block) : weir_free_async(block, stream));
}

static void use_a_brief_arena(uint64_t name_number, void *stream)
{
    char name[32];
    weir_arena *arena;
    void *ptr;
    snprintf(name, sizeof name, "brief%u", (unsigned)name_number);
    assert_ok(weir_arena_create(name, WEIR_DEVICE, 1, NULL, WEIR_ARENA_HOME_STREAM, stream, &arena));
    assert_ok(weir_arena_malloc(arena, &ptr, MIB, 4096));
    assert_ok(weir_arena_free(arena, ptr));
    assert_ok(weir_trim());
    assert_ok(weir_arena_destroy(arena));
}

static void *work(void *argument)
{
    uint64_t random = (uintptr_t)argument;
    void *registered = &streams[0];
    assert_ok(weir_stream_register(registered));
    for (int step = 1; step <= STEPS; step++) {
        void *stream = random_below(&random, 8) ? registered : &streams[random_below(&random, STREAMS)];
        size_t *old = atomic_exchange(&slots[random_below(&random, SLOTS)], make_block(&random, stream));
        if (old)
            drop_block(old, &random, stream);
        if (step % 300 == 0) {
            assert_ok(weir_stream_unregister(registered));
            registered = &streams[random_below(&random, 6)];
            assert_ok(weir_stream_register(registered));
        }
        if (step % 1000 == 0)
            use_a_brief_arena((uintptr_t)argument, stream);
    }
    return NULL;
}

Test(threads, blocks_pass_between_threads_and_streams_intact)
{
    pthread_t threads[THREADS];
    assert_ok(weir_init("emulate.devices=2,device.limit=100MiB,pinned.cache_limit=8MiB"));
    for (size_t index = 0; index < THREADS; index++)
        threads[index] = start_thread(work, (void *)index);
    for (size_t index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    for (size_t index = 0; index < SLOTS; index++)
        assert_ok(weir_free(slots[index]));
    assert_ok(weir_trim());
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        cr_assert_eq(kind_stat(kind, "held_bytes") + kind_stat(kind, "live_bytes") + kind_stat(kind, "reusable_bytes"),
                     0);
    cr_assert_leq(stat_of("streams.records"), 128 + 2 * THREADS);
    assert_ok(weir_shutdown());
}

static void *share_a_full_limit(void *stream)
{
    for (int step = 0; step < 3000; step++)
        assert_ok(weir_free_async(take_on(4 * MIB, WEIR_DEVICE, stream), stream));
    return NULL;
}

Test(threads, no_request_fails_while_the_limit_has_room_for_it)
{
    pthread_t threads[THREADS];
    assert_ok(weir_init("device.limit=16MiB"));
    for (size_t index = 0; index < THREADS; index++)
        threads[index] = start_thread(share_a_full_limit, &streams[index]);
    for (size_t index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    assert_stat("device.frees", (uint64_t)3000 * THREADS);
    assert_ok(weir_shutdown());
}

static void *use_new_streams(void *first)
{
    for (uintptr_t stream = (uintptr_t)first; stream < (uintptr_t)first + 20000; stream++)
        assert_ok(weir_record_use(slots[(uintptr_t)first % THREADS], (void *)stream));
    return NULL;
}

Test(threads, threads_that_compete_for_idle_stream_records_add_none)
{
    pthread_t threads[THREADS];
    for (size_t index = 0; index < THREADS; index++) {
        slots[(index + 1) % THREADS] = take(1, WEIR_DEVICE);
        threads[index] = start_thread(use_new_streams, (void *)((index + 1) * (MIB + 1)));
    }
    for (size_t index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    cr_assert_leq(stat_of("streams.records"), 128 + 2 * THREADS);
    assert_ok(weir_shutdown());
}
