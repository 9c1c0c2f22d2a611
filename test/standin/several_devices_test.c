/* Several devices, on each vendor's stand-in. Those join device 0 to device 1, and neither to device 2. */
#include <stdatomic.h>

#include "test/fake/fake.h"
#include "test/support/gpu_devices.h"

#define BLOCK (4 * MIB)

static void start_with(int devices, const char *conf)
{
    fake_gpu.devices = devices;
    gpu_start(conf);
}

Test(devices, s45_blocks_return_to_their_own_device)
{
    start_with(2, NULL);
    void *on_0 = take_on(BLOCK, WEIR_DEVICE, NULL);
    void *stream_of_0 = gpu_stream();
    gpu_use_device(1);
    void *on_1 = take_on(BLOCK, WEIR_DEVICE, NULL);
    cr_assert(info_of(on_0).device == 0 && info_of(on_1).device == 1);
    assert_ok(weir_free_async(on_0, NULL));
    assert_ok(weir_free_async(on_1, NULL));
    cr_assert_eq(take_on(BLOCK, WEIR_DEVICE, stream_of_0), on_0);
    assert_stat("device.0.live_bytes", BLOCK);
    assert_stat("device.1.live_bytes", 0);
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", BLOCK);
    cr_assert_eq(gpu_current_device(), 1);
    gpu_finish();
}

static void *use_pinned_memory_of_device_1(void *stream)
{
    weir_arena *arena;
    void *blocks[2] = {take_on(MIB, WEIR_PINNED, stream)};
    assert_ok(weir_arena_default(WEIR_PINNED, 1, &arena));
    assert_ok(weir_arena_malloc(arena, &blocks[1], MIB, 0));
    assert_ok(weir_free(blocks[0]));
    assert_ok(weir_free_async(blocks[1], NULL));
    assert_stat("pinned.1.pending_bytes", 2 * MIB);
    assert_ok(weir_trim());
    return NULL;
}

Test(devices, s46_a_new_thread_leaves_device_0_alone)
{
    fake_gpu.devices = 2;
    gpu_start_on(1, NULL);
    gpu_delay(NULL, 1);
    run_in_thread(use_pinned_memory_of_device_1, gpu_stream());
    assert_stat("pinned.held_bytes", 0);
    gpu_finish();
    cr_assert(gpu_is_active(1) && !gpu_is_active(0));
}

/* Leaves a read of a block of device 0 stalled on `stream` of device 1, which becomes current. */
static void *leave_read_on_device_1(weir_kind kind, void **stream, bool default_stream)
{
    void *block = take(BLOCK, kind);
    gpu_fill(NULL, block, BLOCK, 1);
    gpu_synchronize();
    gpu_use_device(1);
    *stream = default_stream ? NULL : gpu_stream();
    gpu_stall(*stream);
    gpu_expect(*stream, block, BLOCK, 1);
    return block;
}

static void reuse_on_device_0(void *block)
{
    gpu_use_device(0);
    cr_assert_eq(take(BLOCK, info_of(block).kind), block);
    gpu_fill(NULL, block, BLOCK, 2);
    gpu_finish();
}

Test(devices, a_streamless_free_of_pinned_memory_outlasts_every_active_device)
{
    void *stream;
    start_with(2, "pinned.limit=4MiB");
    void *block = leave_read_on_device_1(WEIR_PINNED, &stream, false);
    assert_ok(weir_free(block));
    reuse_on_device_0(block);
}

Test(devices, a_use_on_the_default_stream_covers_the_current_device)
{
    void *stream;
    start_with(2, "pinned.limit=4MiB");
    void *block = leave_read_on_device_1(WEIR_PINNED, &stream, true);
    assert_ok(weir_record_use(block, NULL));
    assert_ok(weir_free_async(block, NULL));
    reuse_on_device_0(block);
}

Test(devices, forgetting_a_device_that_was_not_reset_waits_for_it_even_with_no_context_ids)
{
    void *stream;
    if (gpu_memtype() == WEIR_MEMTYPE_CUDA)
        fake_gpu.version = 11080;
    start_with(2, NULL);
    void *block = leave_read_on_device_1(WEIR_PINNED, &stream, false);
    assert_ok(weir_free_async(block, stream));
    assert_ok(weir_device_forget(1));
    reuse_on_device_0(block);
}

Test(peers, a_streamless_free_outlasts_the_peers_work)
{
    void *stream;
    start_with(2, "device.peer_access=on,device.limit=4MiB");
    void *block = leave_read_on_device_1(WEIR_DEVICE, &stream, false);
    cr_assert(gpu_had_peer_access(0));
    assert_ok(weir_free(block));
    reuse_on_device_0(block);
}

Test(peers, a_stream_gets_a_block_only_after_the_peers_work)
{
    void *stream;
    start_with(2, "device.peer_access=on,device.limit=4MiB");
    void *own = gpu_registered_stream();
    void *block = leave_read_on_device_1(WEIR_DEVICE, &stream, false);
    assert_ok(weir_free(block));
    gpu_use_device(0);
    cr_assert_eq(take_on(BLOCK, WEIR_DEVICE, own), block);
    gpu_fill(own, block, BLOCK, 2);
    gpu_finish();
}

Test(peers, a_block_can_be_freed_on_the_peers_stream)
{
    void *stream;
    start_with(2, "device.peer_access=on,device.limit=4MiB");
    void *block = leave_read_on_device_1(WEIR_DEVICE, &stream, false);
    assert_ok(weir_free_async(block, stream));
    cr_assert_eq(info_of(take_on(BLOCK, WEIR_DEVICE, stream)).device, 1);
    reuse_on_device_0(block);
}

Test(peers, access_is_given_only_when_an_arena_asks)
{
    weir_arena *arena;
    void *ptr;
    start_with(2, NULL);
    take(MIB, WEIR_DEVICE);
    cr_assert_not(gpu_is_active(1));
    assert_ok(weir_arena_create("shared", WEIR_DEVICE, 1, "peer_access=on", 0, NULL, &arena));
    assert_ok(weir_arena_malloc(arena, &ptr, MIB, 0));
    assert_ok(weir_arena_malloc(arena, &ptr, BLOCK, 0));
    cr_assert(gpu_current_device() == 0 && gpu_had_peer_access(1));
    gpu_use_device(1);
    cr_assert_not(gpu_had_peer_access(0));
    gpu_finish();
}

Test(peers, access_comes_back_after_the_peer_is_reset)
{
    start_with(2, "device.peer_access=on");
    take(MIB, WEIR_DEVICE);
    gpu_use_device(1);
    gpu_reset_device();
    assert_ok(weir_device_forget(1));
    cr_assert(gpu_had_peer_access(0));
    gpu_finish();
}

Test(peers, access_comes_back_with_the_next_call_on_any_device)
{
    start_with(2, "device.peer_access=on");
    take(BLOCK, WEIR_DEVICE);
    gpu_use_device(1);
    gpu_reset_device();
    gpu_use_device(0);
    take(BLOCK, WEIR_DEVICE);
    gpu_use_device(1);
    cr_assert(gpu_had_peer_access(0));
    gpu_finish();
}

static void reset_device_1(void)
{
    fake_set_hook(NULL, NULL);
    gpu_use_device(1);
    gpu_reset_device();
    gpu_use_device(0);
}

static char *leave_memory_on_both_devices(void)
{
    start_with(2, NULL);
    gpu_use_device(1);
    void *stream = gpu_stream();
    assert_ok(weir_free_async(take_on(BLOCK, WEIR_DEVICE, stream), stream));
    assert_ok(weir_free_async(take_on(BLOCK, WEIR_PINNED, stream), stream));
    gpu_use_device(0);
    char *kept = take(BLOCK, WEIR_PINNED);
    gpu_fill(NULL, kept, BLOCK, 1);
    assert_ok(weir_free_async(take(BLOCK, WEIR_PINNED), stream));
    return kept;
}

static void check_that_only_device_1_lost_its_memory(char *kept)
{
    void *block = take(BLOCK, WEIR_DEVICE);
    assert_stat("device.1.held_bytes", 0);
    assert_stat("pinned.1.held_bytes", 0);
    assert_stat("pinned.0.held_bytes", 2 * BLOCK);
    gpu_fill(NULL, block, BLOCK, 2);
    gpu_expect(NULL, kept, BLOCK, 1);
    assert_ok(weir_free(block));
    assert_ok(weir_free(kept));
    assert_ok(weir_trim());
    assert_stat("pinned.held_bytes", 0);
    gpu_finish();
}

Test(resets, one_device_loses_its_memory_and_the_other_keeps_its_own)
{
    char *kept = leave_memory_on_both_devices();
    reset_device_1();
    check_that_only_device_1_lost_its_memory(kept);
}

/* The new segment gets the address of the dead one. */
Test(resets, an_allocation_outlasts_one_of_another_device_in_its_midst)
{
    char *kept = leave_memory_on_both_devices();
    fake_set_hook(gpu_memtype() == WEIR_MEMTYPE_CUDA ? "cuMemAlloc_v2" : "hipMalloc", reset_device_1);
    check_that_only_device_1_lost_its_memory(kept);
}

Test(peers, a_device_that_cannot_reach_the_memory_is_named)
{
    void *ptr;
    start_with(3, "device.peer_access=on");
    assert_fails(weir_malloc(&ptr, MIB, WEIR_DEVICE), WEIR_ERR_UNSUPPORTED, "device 2 of the");
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

Test(copies, a_free_outlasts_a_copy_on_another_devices_stream)
{
    start_with(3, "device.limit=4MiB");
    char *source = take(BLOCK, WEIR_DEVICE);
    gpu_fill(NULL, source, BLOCK, 1);
    gpu_synchronize();
    gpu_use_device(2);
    void *stream = gpu_registered_stream();
    void *target = take(MIB, WEIR_DEVICE);
    gpu_stall(stream);
    assert_ok(weir_memcpy_async(target, source + MIB, MIB, WEIR_COPY_DEVICE_TO_DEVICE, stream));
    gpu_expect(stream, target, MIB, 1);
    assert_ok(weir_free(source));
    reuse_on_device_0(source);
}

Test(copies, a_streamless_free_keeps_the_last_owners_copy_on_another_devices_stream)
{
    weir_arena *arena;
    void *block;
    void *again;
    start_with(2, NULL);
    assert_ok(weir_arena_default(WEIR_DEVICE, 0, &arena));
    gpu_use_device(1);
    void *far_stream = gpu_stream();
    void *source = take(BLOCK, WEIR_PINNED);
    assert_ok(weir_arena_malloc_async(arena, &block, BLOCK, 0, far_stream));
    gpu_stall(far_stream);
    assert_ok(weir_memcpy_async(block, source, BLOCK, WEIR_COPY_AUTO, far_stream));
    assert_ok(weir_free_async(block, far_stream));
    assert_ok(weir_arena_malloc_async(arena, &again, BLOCK, 0, far_stream));
    cr_assert_eq(again, block);
    assert_ok(weir_free(again));
    gpu_use_device(0);
    gpu_fill(NULL, take(BLOCK, WEIR_DEVICE), BLOCK, 2);
    gpu_finish();
}

Test(copies, a_blocking_copy_follows_the_default_streams_of_both_ends)
{
    start_with(3, NULL);
    void *ends[2];
    for (int device = 1; device <= 2; device++) {
        gpu_use_device(device);
        ends[device - 1] = take(MIB, WEIR_DEVICE);
        gpu_stall(NULL);
        gpu_fill(NULL, ends[device - 1], MIB, (uint32_t)device);
    }
    gpu_use_device(0);
    assert_ok(weir_memcpy(ends[1], ends[0], MIB, WEIR_COPY_DEVICE_TO_DEVICE));
    gpu_use_device(2);
    gpu_expect(gpu_stream(), ends[1], MIB, 1);
    gpu_finish();
}

Test(copies, a_blocking_memset_runs_on_the_device_of_its_memory)
{
    start_with(3, NULL);
    void *block = take(MIB, WEIR_DEVICE);
    gpu_stall(NULL);
    gpu_fill(NULL, block, MIB, 1);
    gpu_use_device(2);
    assert_ok(weir_memset(block, 0, MIB));
    gpu_use_device(0);
    gpu_expect(gpu_stream(), block, MIB, 0);
    gpu_finish();
}

Test(copies, a_free_of_pinned_memory_outlasts_a_copy_on_another_devices_default_stream)
{
    fake_gpu.devices = 2;
    gpu_start("pinned.limit=4MiB");
    void *host = take(4 * MIB, WEIR_PINNED);
    gpu_use_device(1);
    gpu_stall(NULL);
    assert_ok(weir_memcpy_async(take(4 * MIB, WEIR_DEVICE), host, 4 * MIB, WEIR_COPY_AUTO, NULL));
    assert_ok(weir_free_async(host, NULL));
    gpu_use_device(0);
    cr_assert_eq(take(4 * MIB, WEIR_PINNED), host);
    host_fill(host, 4 * MIB, 1);
    gpu_finish();
}

Test(copies, a_blocking_memset_follows_the_current_devices_default_stream)
{
    fake_gpu.devices = 2;
    gpu_start("device.peer_access=on");
    void *source = take(MIB, WEIR_DEVICE);
    gpu_fill(NULL, source, MIB, 1);
    gpu_synchronize();
    gpu_use_device(1);
    void *target = take(MIB, WEIR_DEVICE);
    gpu_stall(NULL);
    assert_ok(weir_memcpy_async(target, source, MIB, WEIR_COPY_AUTO, NULL));
    assert_ok(weir_memset(source, 0, MIB));
    gpu_expect(NULL, target, MIB, 1);
    gpu_finish();
}

enum {
    RESETS = 100
};

/* Negative until the other thread is ready, and then odd while it should allocate. */
static atomic_int turn = -1;

static void await_turn(int wanted)
{
    while (atomic_load(&turn) != wanted)
        sched_yield();
}

static void *allocate_on_device_1(void *unused)
{
    gpu_use_device(1);
    atomic_store(&turn, 0);
    for (int round = 0; round < RESETS; round++) {
        await_turn(2 * round + 1);
        assert_ok(weir_free_idle(take(4 * KIB, WEIR_DEVICE)));
        atomic_fetch_add(&turn, 1);
    }
    return unused;
}

/* As destructors do. The other thread is the one that notices the reset. */
Test(devices, blocks_that_are_freed_while_their_reset_is_noticed_are_not_handed_out_again)
{
    fake_gpu.devices = 2;
    gpu_start(NULL);
    static void *blocks[3000];
    pthread_t thread = start_thread(allocate_on_device_1, NULL);
    await_turn(0);
    for (int round = 0; round < RESETS; round++) {
        for (size_t index = 0; index < COUNT_OF(blocks); index++)
            blocks[index] = take(4 * KIB, WEIR_DEVICE);
        gpu_reset_device();
        atomic_fetch_add(&turn, 1);
        for (size_t index = 0; index < COUNT_OF(blocks); index++)
            weir_free(blocks[index]);
        await_turn(2 * round + 2);
        cr_assert_eq(stat_of("device.0.reusable_bytes") + stat_of("device.0.pending_bytes"), 0, "round %d", round);
    }
    pthread_join(thread, NULL);
    gpu_finish();
}
