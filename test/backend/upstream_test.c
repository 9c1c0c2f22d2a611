/* Arenas over the program's memory, and watchers of segments, with the vendor's memory and streams. */
#include "test/support/gpu.h"
#include "weir/segments.h"

#define TOUCHED (4 * KIB)

static struct {
    int allocated, released, forgotten, added, removed;
    int device; /* That was current in the last call. */
} calls;

static int allocate(void **ptr, size_t bytes, void *context)
{
    (void)context;
    calls.allocated++;
    calls.device = gpu_current_device();
    *ptr = gpu_take_foreign(bytes, WEIR_DEVICE);
    return 0;
}

static int release(void *ptr, size_t bytes, void *context)
{
    (void)bytes, (void)context;
    calls.released++;
    gpu_free_foreign(ptr);
    return 0;
}

static int forget(void *ptr, size_t bytes, void *context)
{
    (void)ptr, (void)bytes, (void)context;
    calls.forgotten++;
    return 0;
}

static int added(void *base, size_t bytes, void **token, void *context)
{
    (void)bytes, (void)context;
    calls.added++;
    *token = base;
    return 0;
}

static void removed(void *base, size_t bytes, void *token, void *context)
{
    (void)bytes, (void)context;
    assert_that(token == base);
    calls.removed++;
}

static weir_arena *arena_over(weir_upstream upstream, int device)
{
    weir_arena *arena;
    upstream.struct_size = sizeof upstream;
    assert_ok(weir_arena_create_over(upstream.base ? "range" : "functions", WEIR_DEVICE, device, NULL, 0, NULL,
                                     &upstream, &arena));
    assert_ok(weir_arena_watch(arena, added, removed, NULL));
    return arena;
}

static const weir_upstream functions = {.allocate = allocate, .release = release, .forget = forget};

static void *use_block(weir_arena *arena, size_t bytes, void *stream, uint32_t value)
{
    void *ptr;
    assert_ok(weir_arena_malloc_async(arena, &ptr, bytes, 0, stream));
    gpu_fill(stream, ptr, TOUCHED, value);
    gpu_delay(stream, 20);
    gpu_expect(stream, ptr, TOUCHED, value);
    assert_ok(weir_free_async(ptr, stream));
    return ptr;
}

Test(upstream, a_range_passes_between_streams_in_order_whatever_the_kinds_options)
{
    gpu_start("device.pooling=off,device.headroom=100%");
    void *streams[] = {gpu_stream(), gpu_registered_stream()};
    char *range = gpu_take_foreign(4 * MIB, WEIR_DEVICE);
    weir_arena *arena = arena_over((weir_upstream){.base = range, .bytes = 4 * MIB}, 0);
    for (uint32_t turn = 0; turn < 6; turn++) {
        cr_expect_eq(use_block(arena, 4 * MIB, streams[turn % 2], turn), range);
        if (turn == 3)
            assert_ok(weir_trim());
    }
    cr_expect(info_of(range).owner == arena && info_of(range).memtype == gpu_memtype());
    assert_ok(weir_arena_destroy(arena));
    cr_expect(calls.added == 1 && calls.removed == 1);
    gpu_free_foreign(range);
    gpu_finish();
}

/* The stand-in sees a race if memory is freed before its work is done. */
Test(upstream, a_segment_goes_back_only_in_a_call_that_waits)
{
    gpu_start(NULL);
    void *stream = gpu_stream();
    weir_arena *arena = arena_over(functions, 0);
    for (uint32_t turn = 1; turn < 5; turn++)
        use_block(arena, 4 * MIB * turn, stream, turn);
    cr_expect(calls.allocated > 1 && calls.released == 0);
    assert_ok(weir_trim());
    cr_expect(calls.released == calls.allocated && calls.removed == calls.allocated);
    gpu_finish();
}

Test(upstream, the_arenas_device_is_current_in_its_functions)
{
    int count;
    void *ptr;
    gpu_start(NULL);
    assert_ok(weir_device_count(&count));
    weir_arena *arena = arena_over(functions, count - 1);
    assert_ok(weir_arena_malloc(arena, &ptr, MIB, 0));
    if (gpu_memtype() != WEIR_MEMTYPE_SYCL)
        cr_expect_eq(calls.device, count - 1);
    cr_expect_eq(gpu_current_device(), 0);
    gpu_finish();
    cr_expect(calls.released == 1 && calls.removed == 1);
}

Test(upstream, growth_leaves_a_capture_valid)
{
    void *ptr;
    gpu_start(NULL);
    gpu_require(GPU_GRAPH_LIFETIME);
    void *stream = gpu_stream();
    weir_arena *arena = arena_over(functions, 0);
    gpu_begin_capture_as(stream, GPU_CAPTURE_GLOBAL);
    assert_ok(weir_arena_malloc_async(arena, &ptr, MIB, 0, stream));
    assert_ok(weir_free_async(ptr, stream));
    cr_expect(gpu_end_capture(stream) && calls.allocated > 0);
    gpu_finish();
}

Test(upstream, a_reset_ends_its_segments_and_a_range)
{
    void *ptr;
    gpu_start(NULL);
    gpu_require(GPU_RESET);
    weir_arena *fixed = arena_over((weir_upstream){.base = gpu_take_foreign(MIB, WEIR_DEVICE), .bytes = MIB}, 0);
    weir_arena *growing = arena_over(functions, 0);
    use_block(growing, 4 * MIB, NULL, 1);
    gpu_reset_device();
    assert_fails(weir_arena_malloc(fixed, &ptr, KIB, 0), WEIR_ERR_NO_MEMORY, "went with its device");
    cr_expect(calls.forgotten == 1 && calls.released == 0 && calls.removed == 2);
    use_block(growing, 4 * MIB, NULL, 2);
    assert_ok(weir_arena_destroy(fixed));
    assert_ok(weir_arena_destroy(growing));
    cr_expect(calls.released == 1 && calls.removed == calls.added);
    gpu_finish();
}
