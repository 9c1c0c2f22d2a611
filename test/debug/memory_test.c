/* Red zones, poison and the quarantine. These run on the stand-in and on a real GPU alike, and on the host backend. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "test/debug/findings.h"
#include "test/support/gpu.h"

/* The faults here are meant for weir to find, not for AddressSanitizer. */
#define CHECKS "debug=on,debug.annotate=off"

static const weir_kind kinds[] = {WEIR_HOST, WEIR_DEVICE, WEIR_MANAGED, WEIR_PINNED};
static const size_t sizes[] = {1, 1000, 1024, 60 * KIB, 64 * KIB, 3 * MIB};

static void start(const char *conf)
{
    gpu_start(conf);
    findings_watch();
}

static void free_in_some_way(void *ptr, size_t way, void *stream)
{
    assert_ok(way % 3 == 0 ? weir_free(ptr) : way % 3 == 1 ? weir_free_idle(ptr) : weir_free_async(ptr, stream));
}

static void find_one_byte_on_either_side(void *stream)
{
    char words[2][64];
    for (size_t turn = 0; turn < COUNT_OF(kinds) * COUNT_OF(sizes); turn++) {
        size_t bytes = sizes[turn % COUNT_OF(sizes)];
        weir_kind kind = kinds[turn / COUNT_OF(sizes)];
        char *ptr = turn % 2 ? take_on(bytes, kind, stream) : take(bytes, kind);
        char *innocent = take(bytes, kind);
        assert_ok(weir_stream_synchronize(stream));
        cr_assert(holds_only(ptr, bytes, 0xFF));
        scribble(innocent, bytes);
        scribble(ptr - 1, bytes + 2);
        free_in_some_way(ptr, turn, stream);
        free_in_some_way(innocent, turn + 1, stream);
        assert_ok(weir_trim());
        snprintf(words[0], sizeof words[0], "block %p: %zu bytes", (void *)ptr, bytes);
        snprintf(words[1], sizeof words[1], "end of a block: 1 byte changed, from offset %zu to", bytes);
        assert_findings(2, words[0], words[1], "start of a block: 1 byte changed, from offset -1 to -1",
                        "allocated by thread", "freed by thread");
        cr_assert_eq(kind_stat(kind, "held_bytes"), 0);
    }
}

Test(checks, red_zones_find_one_byte)
{
    start(CHECKS);
    find_one_byte_on_either_side(gpu_stream());
    gpu_finish();
}

Test(checks, red_zones_find_one_byte_on_the_host_backend)
{
    assert_ok(weir_init("backend=host," CHECKS));
    findings_watch();
    find_one_byte_on_either_side(NULL);
}

Test(checks, red_zones_need_no_pool)
{
    start("debug.redzone=1,debug.annotate=off,device.pooling=off");
    char *ptr = take(100, WEIR_DEVICE);
    scribble(ptr + 100, 1);
    assert_ok(weir_free(ptr));
    assert_ok(weir_trim());
    assert_findings(1, "from offset 100 to 100");
    gpu_finish();
}

Test(checks, pageable_memory_is_checked_within_the_free_and_needs_no_driver)
{
    assert_ok(weir_init("init=none," CHECKS));
    findings_watch();
    assert_ok(weir_label_push("halo"));
    double *numbers = take(3 * sizeof(double), WEIR_HOST);
    float single;
    memcpy(&single, numbers, sizeof single);
    cr_assert(isnan(numbers[2]) && isnan(single));
    numbers[0] = numbers[3] = 0;
    assert_ok(weir_free(numbers));
    assert_findings(1, "8 bytes changed, from offset 24 to 31", "24 bytes of host memory, label \"halo\"");
    cr_assert(isnan(numbers[0]));
    assert_fails(weir_free(numbers), WEIR_ERR_NOT_OWNED, "freed already");
    assert_findings(1, "second free", "called by thread", "freed by thread");
}

Test(checks, the_process_can_abort, .signal = SIGABRT)
{
    assert_ok(weir_init("init=none,debug.abort=on," CHECKS));
    findings_watch();
    char *ptr = take(1, WEIR_HOST);
    ptr[1] = 0;
    weir_free(ptr);
}

Test(checks, a_kernel_that_is_queued_after_the_free_is_caught)
{
    start(CHECKS);
    void *stream = gpu_registered_stream();
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        char *ptr = take_on(2 * MIB, kind, stream);
        gpu_gate *gate = gpu_stall(stream);
        gpu_fill(stream, ptr, 2 * MIB, 7);
        gpu_expect(stream, ptr, 2 * MIB, 7);
        assert_ok(weir_free_async(ptr, stream));
        gpu_fill(stream, ptr + MIB + 8, 4, 0);
        cr_assert(!overlap(ptr, 2 * MIB, take_on(2 * MIB, kind, stream), 2 * MIB));
        cr_assert(!gpu_host_waited_for(gate));
        gpu_open(gate);
        gpu_synchronize();
        assert_ok(weir_trim());
        assert_findings(1, "write after free: 4 bytes changed, from offset 1048584 to 1048587");
    }
    gpu_finish();
}

Test(checks, poison_waits_for_every_stream_that_uses_the_block)
{
    start(CHECKS);
    void *streams[] = {gpu_stream(), gpu_registered_stream()};
    for (size_t way = 0; way < 3; way++) {
        char *ptr = take(MIB, WEIR_DEVICE);
        gpu_gate *gate = gpu_stall(streams[1]);
        gpu_fill(streams[1], ptr, MIB, 7);
        gpu_expect(streams[1], ptr, MIB, 7);
        if (way > 0)
            assert_ok(weir_record_use(ptr, streams[1]));
        free_in_some_way(ptr, way, streams[0]);
        assert_ok(weir_free_idle(take(1, WEIR_DEVICE)));
        cr_assert(!gpu_host_waited_for(gate));
        gpu_open(gate);
        assert_ok(weir_device_synchronize(0));
        assert_ok(weir_free_idle(take(1, WEIR_DEVICE)));
        gpu_synchronize();
        assert_ok(weir_free_idle(take(1, WEIR_DEVICE)));
        cr_assert(holds_only(ptr, MIB, 0xFF));
    }
    gpu_finish();
    assert_no_findings();
}

Test(checks, the_quarantine_keeps_to_its_size_and_the_statistics_add_up)
{
    start("debug.quarantine=4MiB,debug.redzone=4KiB,debug.annotate=off");
    char *first = take(MIB, WEIR_DEVICE);
    char *kept = take(100, WEIR_DEVICE);
    assert_ok(weir_free_async(first, NULL));
    scribble(first + 5, 1);
    assert_stat("device.live_bytes", 100);
    assert_stat("device.live_blocks", 1);
    assert_stat("device.pending_bytes", MIB + 8 * KIB);
    for (int round = 0; round < 6; round++) {
        assert_findings(round == 5 ? 1 : 0, "");
        assert_ok(weir_free_idle(take(MIB - (round == 0 ? 0 : 64 * KIB), WEIR_DEVICE)));
    }
    cr_assert_eq(stat_of("device.held_bytes"), stat_of("device.live_bytes") + stat_of("device.rounding_bytes") +
                                                   stat_of("device.cached_bytes") + stat_of("device.pending_bytes") +
                                                   stat_of("device.fragmented_bytes"));
    scribble(kept + 100, 1);
    gpu_finish();
    assert_findings(1, "past the end", "100 bytes of device memory on device 0, not freed");
}

static bool refuse(weir_kind kind, int device, size_t bytes, void *calls)
{
    (void)kind, (void)device, (void)bytes;
    ++*(int *)calls;
    return false;
}

Test(checks, the_quarantine_gives_way_before_a_handler_or_a_failure)
{
    int calls = 0;
    weir_arena *arena;
    void *ptr;
    start(CHECKS ",device.limit=8MiB,host.limit=8MiB");
    assert_ok(weir_out_of_memory_handler_add(refuse, &calls));
    assert_ok(weir_arena_create("rival", WEIR_DEVICE, 0, NULL, 0, NULL, &arena));
    for (size_t round = 0; round < 6; round++) {
        free_in_some_way(take(7 * MIB, WEIR_HOST), round, NULL);
        free_in_some_way(take(7 * MIB, WEIR_DEVICE), round, NULL);
        assert_ok(weir_arena_malloc(arena, &ptr, 7 * MIB, 0));
        free_in_some_way(ptr, round, NULL);
    }
    cr_assert_eq(calls, 0);
    assert_ok(weir_arena_destroy(arena));
    assert_ok(weir_free(take(7 * MIB, WEIR_DEVICE)));
    assert_ok(weir_option_set("device.limit", "1MiB"));
    gpu_finish();
    assert_no_findings();
}

Test(checks, aligned_and_zeroed_blocks_are_guarded)
{
    weir_arena *arena;
    void *ptr;
    void *start_of_block;
    size_t bytes;
    start(CHECKS);
    assert_ok(weir_arena_default(WEIR_DEVICE, 0, &arena));
    for (size_t alignment = 256; alignment <= 4 * MIB; alignment *= 4) {
        assert_ok(weir_arena_malloc(arena, &ptr, 1000, alignment));
        cr_assert_eq((uintptr_t)ptr % alignment, 0);
        assert_ok(weir_usable_size(ptr, &bytes));
        cr_assert_eq(bytes, 1000);
        assert_ok(weir_pointer_block((char *)ptr + 999, &start_of_block, &bytes));
        cr_assert(start_of_block == ptr && bytes == 1000);
        scribble(ptr, 1001);
        assert_ok(weir_arena_free(arena, ptr));
        assert_ok(weir_arena_trim(arena, 0, NULL));
        assert_findings(1, "from offset 1000 to 1000");
    }
    assert_ok(weir_calloc_async(&ptr, 100, 8, WEIR_DEVICE, NULL));
    cr_assert(holds_only(ptr, 800, 0));
    gpu_finish();
    assert_no_findings();
}

Test(checks, a_resize_checks_the_red_zone_and_moves_it)
{
    start(CHECKS ",device.initial=8MiB");
    void *stream = gpu_stream();
    char *ptr = take(MIB, WEIR_DEVICE);
    scribble(ptr, MIB + 1);
    assert_ok(weir_resize(ptr, 2 * MIB));
    assert_findings(1, "from offset 1048576 to 1048576");
    cr_assert(holds_only(ptr, MIB, 0) && holds_only(ptr + MIB, MIB, 0xFF));
    gpu_delay(stream, 1000);
    gpu_fill(stream, ptr, 2 * MIB, 7);
    assert_ok(weir_resize_async(ptr, 10, stream));
    assert_stat("device.live_bytes", 10);
    char *next = take_on(MIB, WEIR_DEVICE, stream);
    gpu_fill(stream, next, MIB, 8);
    gpu_synchronize();
    scribble(ptr + 10, 2);
    assert_ok(weir_free(ptr));
    assert_ok(weir_free(next));
    assert_ok(weir_trim());
    assert_findings(1, "from offset 10 to 11", "10 bytes of device");
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

Test(checks, a_capture_on_another_stream_stays_valid)
{
    start(CHECKS);
    gpu_require(GPU_CAPTURE);
    void *streams[] = {gpu_stream(), gpu_stream()};
    char *captured = take(MIB, WEIR_DEVICE);
    char *overrun = take(100, WEIR_DEVICE);
    scribble(overrun + 100, 1);
    assert_ok(weir_free_idle(take(100, WEIR_PINNED)));
    gpu_begin_capture(streams[0]);
    assert_ok(weir_free_idle(overrun));
    assert_ok(weir_free_async(captured, streams[0]));
    if (weir_malloc_async((void **)&captured, 100, WEIR_DEVICE, streams[0]) != WEIR_ERR_UNSUPPORTED)
        assert_ok(weir_free_async(captured, streams[0]));
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
        assert_ok(weir_free_async(take_on(1000, kind, streams[1]), streams[1]));
    cr_assert(gpu_end_capture(streams[0]));
    assert_findings(1, "from offset 100 to 100");
    gpu_finish();
}

typedef struct {
    uint64_t seed;
    void *stream;
} worker;

static void *use_blocks_well(void *argument)
{
    worker *own = argument;
    gpu_use_device(0);
    struct {
        char *ptr;
        size_t bytes;
    } blocks[8] = {{0}};
    for (uint32_t step = 0; step < 300; step++) {
        size_t index = random_below(&own->seed, COUNT_OF(blocks));
        size_t bytes = random_size(&own->seed, 3, 18) & ~(size_t)3;
        char *ptr = blocks[index].ptr;
        if (!ptr) {
            weir_kind kind = kinds[1 + step % 3];
            ptr = step % 2 ? take(bytes, kind) : take_on(bytes, kind, own->stream);
        } else if (step % 4 != 0 || weir_resize_async(ptr, bytes, own->stream) != WEIR_OK) {
            gpu_expect(own->stream, ptr, blocks[index].bytes, (uint32_t)(uintptr_t)ptr);
            assert_ok(weir_record_use(ptr, own->stream));
            free_in_some_way(ptr, step, own->stream);
            ptr = NULL;
        }
        gpu_delay(own->stream, (uint32_t)random_below(&own->seed, 40));
        if (ptr)
            gpu_fill(own->stream, ptr, bytes, (uint32_t)(uintptr_t)ptr);
        blocks[index].ptr = ptr;
        blocks[index].bytes = bytes;
    }
    return NULL;
}

Test(checks, a_sound_program_meets_no_race_and_no_finding)
{
    gpu_start("debug=on,debug.quarantine=256KiB");
    uint64_t seed = test_setting("WEIR_TEST_SEED", 1);
    worker workers[] = {{seed, gpu_stream()}, {seed + 1, gpu_registered_stream()}, {seed + 2, NULL}};
    pthread_t threads[] = {start_thread(use_blocks_well, &workers[0]), start_thread(use_blocks_well, &workers[1])};
    use_blocks_well(&workers[2]);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    gpu_finish();
    assert_stat("debug.findings", 0);
}
