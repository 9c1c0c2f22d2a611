/* The figures agree with what a program can work out from its own blocks, and add up. */
#include <stdatomic.h>

#include "test/fake/fake.h"
#include "test/support/gpu.h"

enum {
    SLOTS = 48,
    THREADS = 3
};

typedef struct {
    void *ptr;
    size_t bytes;
} model_block;

static void assert_sum(weir_kind kind)
{
    uint64_t reusable = kind_stat(kind, "cached_bytes") + kind_stat(kind, "fragmented_bytes");
    cr_assert_eq(reusable, kind_stat(kind, "reusable_bytes"));
    cr_assert_eq(kind_stat(kind, "live_bytes") + kind_stat(kind, "rounding_bytes") + reusable +
                     kind_stat(kind, "pending_bytes"),
                 kind_stat(kind, "held_bytes"));
}

/* Returns the size of the segments that the blocks keep. */
static size_t check_against(const model_block *blocks, weir_kind kind)
{
    size_t live = 0;
    size_t usable = 0;
    size_t kept = 0;
    void *bases[SLOTS] = {0};
    for (size_t index = 0; index < SLOTS; index++) {
        size_t bytes;
        if (!blocks[index].ptr)
            continue;
        assert_ok(weir_usable_size(blocks[index].ptr, &bytes));
        live += blocks[index].bytes;
        usable += bytes;
        weir_pointer_attributes info = info_of(blocks[index].ptr);
        size_t first = 0;
        for (bases[index] = info.base; bases[first] != info.base;)
            first++;
        kept += first == index ? info.base_bytes : 0;
    }
    assert_sum(kind);
    cr_assert_eq(kind_stat(kind, "rounding_bytes"), usable - live);
    /* Pending bytes may lie in either sort of segment. */
    uint64_t fragmented = kind_stat(kind, "fragmented_bytes");
    cr_assert(fragmented <= kept - usable && kept - usable <= fragmented + kind_stat(kind, "pending_bytes"));
    return kept;
}

static void step(model_block *blocks, weir_kind kind, void *const streams[2], uint64_t *seed)
{
    model_block *block = &blocks[random_below(seed, SLOTS)];
    void *stream = streams[random_below(seed, 2)];
    size_t bytes = random_size(seed, 4, 23);
    uint64_t choice = random_below(seed, 6);
    if (!block->ptr) {
        weir_arena *arena;
        assert_ok(weir_arena_default(kind, 0, &arena));
        assert_ok(weir_arena_malloc_async(arena, &block->ptr, bytes, choice == 0 ? 16 * KIB : 0, stream));
        block->bytes = bytes;
    } else if (choice == 0) {
        block->bytes = weir_resize_async(block->ptr, bytes, stream) == WEIR_OK ? bytes : block->bytes;
    } else if (choice == 1) {
        assert_ok(weir_record_use(block->ptr, stream));
    } else {
        assert_ok(choice == 2 ? weir_free(block->ptr) : weir_free_async(block->ptr, stream));
        block->ptr = NULL;
    }
}

static void follow_model(const char *conf, weir_kind kind)
{
    gpu_start(conf);
    model_block blocks[SLOTS] = {0};
    void *streams[] = {gpu_stream(), gpu_registered_stream()};
    uint64_t seed = test_setting("WEIR_TEST_SEED", 1);
    for (unsigned count = 1; count <= 600; count++) {
        step(blocks, kind, streams, &seed);
        size_t kept = count % 4 == 0 ? check_against(blocks, kind) : 0;
        if (count % 100 != 0)
            continue;
        uint64_t cached = kind_stat(kind, "cached_bytes");
        cr_assert_geq(kind_stat(kind, "held_bytes") - kept, cached);
        assert_ok(weir_trim());
        cr_assert_eq(kind_stat(kind, "held_bytes"), check_against(blocks, kind));
        cr_assert_eq(kind_stat(kind, "cached_bytes") + kind_stat(kind, "pending_bytes"), 0);
    }
    gpu_finish();
}

Test(figures, device_memory_follows_a_model)
{
    follow_model(NULL, WEIR_DEVICE);
}

Test(figures, pinned_memory_in_one_segment_follows_a_model)
{
    follow_model("pinned.initial=128MiB", WEIR_PINNED);
}

Test(figures, segments_that_share_granules_follow_a_model)
{
    fake_gpu.packs_allocations = true;
    follow_model("device.pooling=off", WEIR_DEVICE);
}

Test(figures, cached_bytes_are_what_a_trim_gives_back)
{
    gpu_start(NULL);
    void *streams[] = {gpu_stream(), gpu_stream()};
    void *whole = take_on(8 * MIB, WEIR_DEVICE, streams[0]);
    void *slots[] = {take_on(300, WEIR_DEVICE, streams[0]), take_on(300, WEIR_DEVICE, streams[0])};
    assert_ok(weir_free_async(whole, streams[0]));
    assert_ok(weir_free_async(slots[0], streams[0]));
    assert_stat("device.cached_bytes", 8 * MIB);
    assert_stat("device.fragmented_bytes", 2 * MIB - 512);
    assert_stat("device.largest_free_bytes", 8 * MIB);
    /* The slab now lies in two places, and has not been swept. */
    assert_ok(weir_free_async(slots[1], streams[1]));
    assert_stat("device.pending_bytes", 512);
    assert_stat("device.cached_bytes", 10 * MIB - 512);
    assert_stat("device.fragmented_bytes", 0);
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

Test(figures, a_captured_block_is_pending_and_keeps_its_segment)
{
    gpu_start("device.initial=8MiB,device.limit=8MiB");
    void *stream = gpu_stream();
    void *ptr = take_on(3 * MIB - 1, WEIR_DEVICE, stream);
    gpu_begin_capture(stream);
    assert_ok(weir_free_async(ptr, stream));
    cr_assert_not_null(gpu_end_capture_as_graph(stream));
    assert_stat("device.captured_bytes", 3 * MIB);
    assert_stat("device.pending_bytes", 3 * MIB);
    assert_stat("device.fragmented_bytes", 5 * MIB);
    assert_sum(WEIR_DEVICE);
    assert_fails(weir_malloc(&ptr, 6 * MIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY,
                 "live 0 B, rounding 0 B, cached 0 B, pending 3 MiB (captured 3 MiB), fragmented 5 MiB");
    gpu_finish();
}

static atomic_uint finished;

static void *churn(void *argument)
{
    model_block blocks[SLOTS] = {0};
    void *streams[] = {argument, NULL};
    uint64_t seed = (uintptr_t)argument;
    for (unsigned count = 1; count <= 1500; count++) {
        step(blocks, WEIR_DEVICE, streams, &seed);
        if (count % 500 == 0)
            assert_ok(weir_trim());
    }
    atomic_fetch_add(&finished, 1);
    return NULL;
}

Test(figures, reading_them_does_not_disturb_other_threads)
{
    gpu_start(NULL);
    pthread_t threads[THREADS];
    for (size_t index = 0; index < THREADS; index++)
        threads[index] = start_thread(churn, gpu_registered_stream());
    while (atomic_load(&finished) < THREADS) {
        uint64_t rounding = stat_of("device.rounding_bytes");
        cr_assert_leq(rounding, stat_of("device.peak_held_bytes"));
    }
    for (size_t index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    assert_sum(WEIR_DEVICE);
    gpu_finish();
}
