/* What appending and spilling cost, in bytes moved and driver calls, and what spare capacity may not cost. */
#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

/* Grows the buffer, and writes its new end. Returns the start of that side. */
static char *append(weir_buffer *buffer, weir_side side, size_t bytes, void *stream)
{
    size_t size;
    assert_ok(weir_buffer_size(buffer, &size));
    assert_ok(weir_buffer_resize(buffer, size + bytes, stream));
    weir_buffer *end = new_view(buffer, size, bytes);
    char *ptr = acquire(end, side, WEIR_WRITE, stream);
    if (side == WEIR_SIDE_HOST)
        host_fill(ptr, bytes, 7);
    else
        gpu_fill(stream, ptr, bytes, 7);
    assert_ok(weir_buffer_release(end, side, stream));
    assert_ok(weir_buffer_destroy(end));
    return ptr - size;
}

/* A side that moves has all its bytes copied. */
static void check_appends(unsigned flags, weir_side side, weir_kind kind, size_t share)
{
    const size_t total = 2000 * KIB;
    void *stream = gpu_registered_stream();
    weir_buffer *buffer = new_buffer(0, flags);
    size_t others = kind_stat(kind, "live_bytes");
    size_t moved = 0;
    const char *start = NULL;
    for (size_t size = 0; size < total; size += KIB) {
        const char *now = append(buffer, side, KIB, stream);
        moved += now == start ? 0 : size;
        start = now;
        assert_that(kind_stat(kind, "live_bytes") - others <= size + KIB + (size + KIB) / share);
    }
    cr_assert_leq(moved, (share + 2) * total);
    gpu_expect(stream, acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ, stream), total, 7);
    assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, stream));
    assert_ok(weir_buffer_destroy(buffer));
}

Test(buffer_costs, appends_move_each_byte_a_few_times_on_every_side_and_kind)
{
    gpu_start(NULL);
    check_appends(WEIR_BUFFER_PAGEABLE, WEIR_SIDE_HOST, WEIR_HOST, 2);
    check_appends(0, WEIR_SIDE_HOST, WEIR_PINNED, 2);
    check_appends(0, WEIR_SIDE_DEVICE, WEIR_DEVICE, 2);
    check_appends(WEIR_BUFFER_MANAGED, WEIR_SIDE_HOST, WEIR_MANAGED, 2);
    check_appends(WEIR_BUFFER_MANAGED, WEIR_SIDE_DEVICE, WEIR_MANAGED, 2);
    gpu_finish();
}

Test(buffer_costs, spare_capacity_is_small_once_memory_is_in_use)
{
    gpu_start("pinned.limit=64MiB");
    take(4 * GIB, WEIR_DEVICE);
    take(16 * MIB, WEIR_PINNED);
    check_appends(0, WEIR_SIDE_DEVICE, WEIR_DEVICE, 32);
    check_appends(0, WEIR_SIDE_HOST, WEIR_PINNED, 32);
    gpu_finish();
}

Test(buffer_costs, a_buffer_too_large_to_move_on_the_device_seldom_goes_through_the_host)
{
    fake_gpu.touched_bytes = 256;
    gpu_start("device.limit=16MiB,device.spill=on");
    weir_buffer *buffer = new_buffer(0, 0);
    append(buffer, WEIR_SIDE_DEVICE, 10 * MIB, NULL);
    for (size_t step = 0; step < 500; step++)
        append(buffer, WEIR_SIDE_DEVICE, KIB, NULL);
    cr_assert_leq(stat_of("buffers.spills"), 2);
    gpu_finish();
}

static bool count_call(weir_kind kind, int device, size_t bytes, void *calls)
{
    (void)kind, (void)device, (void)bytes;
    ++*(unsigned *)calls;
    return false;
}

Test(buffer_costs, an_append_that_only_just_fits_takes_no_spare)
{
    unsigned calls = 0;
    fake_gpu.touched_bytes = 256;
    gpu_start("device.limit=258MiB,pinned.limit=258MiB");
    assert_ok(weir_out_of_memory_handler_add(count_call, &calls));
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        weir_buffer *buffer = new_buffer(128 * MIB, 0);
        visit(buffer, side, WEIR_WRITE, NULL);
        append(buffer, side, MIB, NULL);
        assert_stat(side == WEIR_SIDE_HOST ? "pinned.live_bytes" : "device.live_bytes", 129 * MIB);
    }
    cr_assert_eq(calls, 0);
    gpu_finish();
}

Test(buffer_costs, spare_capacity_goes_back_before_a_request_spills_or_fails)
{
    fake_gpu.touched_bytes = 256;
    gpu_start("device.limit=256MiB,device.initial=256MiB,device.spill=on");
    weir_buffer *buffers[] = {new_buffer(64 * MIB, 0), new_buffer(64 * MIB, WEIR_BUFFER_RESIDENT)};
    const char *starts[] = {append(buffers[0], WEIR_SIDE_DEVICE, 16 * MIB, NULL),
                            append(buffers[1], WEIR_SIDE_DEVICE, 16 * MIB, NULL)};
    weir_buffer *held = new_view(buffers[1], 64 * MIB, MIB);
    acquire(held, WEIR_SIDE_DEVICE, WEIR_READ, NULL);
    cr_assert_gt(stat_of("device.live_bytes"), 164 * MIB);
    for (size_t taken = 160 * MIB; taken < 254 * MIB; taken += 2 * MIB)
        gpu_fill(NULL, take(2 * MIB, WEIR_DEVICE), 2 * MIB, 1);
    assert_stat("buffers.spills", 0);
    assert_ok(weir_buffer_release(held, WEIR_SIDE_DEVICE, NULL));
    for (size_t index = 0; index < COUNT_OF(buffers); index++)
        cr_assert_eq(visit(buffers[index], WEIR_SIDE_DEVICE, WEIR_WRITE, NULL), starts[index]);
    gpu_finish();
}

/* Each try at spilling one of the others asks the driver about the default stream. */
static uint64_t calls_to_spill_beside(size_t unspillable)
{
    weir_arena *no_room;
    gpu_start("device.limit=4MiB,device.spill=on");
    assert_ok(weir_arena_create("no_room", WEIR_PINNED, 0, "limit=1KiB", 0, NULL, &no_room));
    for (size_t index = 0; index < unspillable; index++) {
        weir_buffer *buffer;
        assert_ok(weir_buffer_create_in(no_room, NULL, 2 * KIB, 0, &buffer));
        visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    }
    weir_buffer *rivals[] = {new_buffer(2 * MIB, 0), new_buffer(2 * MIB, 0)};
    uint64_t before = 0;
    for (size_t turn = 0; turn < 24; turn++) {
        before = turn == 4 ? fake_call_count(NULL) : before;
        visit(rivals[turn % 2], WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    }
    uint64_t calls = fake_call_count(NULL) - before;
    assert_stat("buffers.spills", 23);
    gpu_finish();
    return calls;
}

Test(buffer_costs, buffers_that_failed_to_spill_are_not_tried_for_every_request)
{
    cr_assert_leq(calls_to_spill_beside(200), calls_to_spill_beside(20));
}

Test(buffer_costs, a_buffer_that_failed_to_spill_is_tried_again_when_no_other_is_left)
{
    void *ptr;
    gpu_start("device.limit=4MiB,pinned.limit=4MiB,device.spill=on");
    visit(new_buffer(4 * MIB, 0), WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    void *in_the_way = take(4 * MIB, WEIR_PINNED);
    assert_fails(weir_malloc(&ptr, 4 * MIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "device.limit");
    assert_ok(weir_free(in_the_way));
    take(4 * MIB, WEIR_DEVICE);
    assert_stat("buffers.spills", 1);
    gpu_finish();
}

Test(buffer_costs, an_arena_spills_its_own_buffers_for_its_limit_and_the_oldest_of_all_for_the_devices)
{
    weir_arena *small;
    weir_buffer *own[3];
    gpu_start("device.limit=16MiB,device.spill=on");
    assert_ok(weir_arena_create("small", WEIR_DEVICE, 0, "limit=8MiB,spill=on", 0, NULL, &small));
    weir_buffer *oldest = new_buffer(4 * MIB, 0);
    visit(oldest, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    for (size_t index = 0; index < COUNT_OF(own); index++) {
        assert_ok(weir_buffer_create_in(NULL, small, 4 * MIB, 0, &own[index]));
        visit(own[index], WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    }
    assert_mask(oldest, WEIR_OFFLOAD_GPU);
    assert_mask(own[0], WEIR_OFFLOAD_CPU);
    visit(oldest, WEIR_SIDE_DEVICE, WEIR_READ, NULL);
    visit(own[1], WEIR_SIDE_HOST, WEIR_READ, NULL); /* This is no use of the device side. */
    take(4 * MIB, WEIR_DEVICE);
    take(4 * MIB, WEIR_DEVICE);
    assert_mask(own[1], WEIR_OFFLOAD_CPU);
    assert_stat("buffers.spills", 2);
    gpu_finish();
}
