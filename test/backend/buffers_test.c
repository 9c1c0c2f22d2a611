/* What buffers do with a real driver beneath them: overlap, capture, managed memory and resets. */
#include <stdlib.h>
#include <string.h>

#include "test/support/gpu.h"

static void fill_on_device(weir_buffer *buffer, size_t bytes, int value, void *stream)
{
    assert_ok(weir_memset_async(acquire(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, stream), value, bytes, stream));
    assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, stream));
}

static void assert_bytes(weir_buffer *buffer, weir_side side, const void *expected, size_t bytes)
{
    char found[1024];
    assert_ok(weir_memcpy(found, acquire(buffer, side, WEIR_READ, NULL), bytes, WEIR_COPY_AUTO));
    assert_ok(weir_buffer_release(buffer, side, NULL));
    cr_assert_arr_eq(found, expected, bytes);
}

Test(buffers, s39_a_view_sees_a_write_through_its_base)
{
    gpu_start(NULL);
    weir_buffer *base = new_buffer(10, 0);
    fill_on_device(base, 10, 0, gpu_stream());
    weir_buffer *view = new_view(base, 2, 5);
    memset(visit(base, WEIR_SIDE_HOST, WEIR_WRITE, NULL), 1, 10);
    assert_mask(view, WEIR_OFFLOAD_CPU);
    assert_bytes(view, WEIR_SIDE_DEVICE, "\1\1\1\1\1", 5);
    assert_stat("buffers.bytes_to_device", 5);
    gpu_finish();
}

Test(buffers, s40_a_base_sees_a_write_through_its_view)
{
    char expected[1024];
    gpu_start(NULL);
    weir_buffer *base = new_buffer(1024, 0);
    memset(visit(base, WEIR_SIDE_HOST, WEIR_WRITE, NULL), 1, 1024);
    fill_on_device(new_view(base, 0, 512), 512, 2, gpu_registered_stream());
    assert_mask(base, WEIR_OFFLOAD_PARTIAL);
    memset(expected, 2, 512);
    memset(expected + 512, 1, 512);
    assert_bytes(base, WEIR_SIDE_HOST, expected, 1024);
    assert_bytes(base, WEIR_SIDE_DEVICE, expected, 1024);
    assert_mask(base, WEIR_OFFLOAD_BOTH);
    assert_stat("buffers.bytes_to_host", 512);
    assert_stat("buffers.bytes_to_device", 512);
    gpu_finish();
}

Test(buffers, s41_a_new_buffer_at_an_old_address_starts_afresh)
{
    static char memory[512];
    weir_buffer *old;
    weir_buffer *fresh;
    gpu_start(NULL);
    assert_ok(weir_buffer_wrap(memory, NULL, 256, WEIR_OFFLOAD_CPU, 0, &old));
    weir_buffer *old_view = new_view(old, 16, 16);
    assert_ok(weir_buffer_destroy(old));
    assert_ok(weir_buffer_wrap(memory, take(512, WEIR_DEVICE), 512, WEIR_OFFLOAD_UNALLOCATED, 0, &fresh));
    assert_mask(fresh, WEIR_OFFLOAD_UNALLOCATED);
    memset(visit(fresh, WEIR_SIDE_HOST, WEIR_WRITE, NULL), 3, 512);
    fill_on_device(old_view, 16, 9, NULL);
    assert_ok(weir_buffer_destroy(old_view));
    assert_mask(fresh, WEIR_OFFLOAD_CPU);
    assert_bytes(new_view(fresh, 16, 4), WEIR_SIDE_DEVICE, "\3\3\3\3", 4);
    gpu_finish();
}

Test(buffers, a_halo_moves_while_another_stream_works_on_the_interior)
{
    gpu_start(NULL);
    void *compute = gpu_registered_stream();
    void *exchange = gpu_registered_stream();
    weir_buffer *field = new_buffer(4 * MIB, 0);
    weir_buffer *halo = new_view(field, 0, 4 * KIB);
    weir_buffer *interior = new_view(field, 4 * KIB, MIB);
    fill_on_device(field, 4 * MIB, 1, compute);
    visit(field, WEIR_SIDE_HOST, WEIR_READ, compute);
    fill_on_device(halo, 4 * KIB, 2, exchange);
    gpu_gate *gate = gpu_stall(compute);
    fill_on_device(interior, MIB, 3, compute);
    host_expect(visit(halo, WEIR_SIDE_HOST, WEIR_READ, exchange), 4 * KIB, 0x02020202);
    cr_assert_not(gpu_host_waited_for(gate));
    assert_stat("buffers.bytes_to_host", 4 * MIB + 4 * KIB);
    gpu_finish();
}

/* Past a few ranges on one stream, weir merges its records of them. */
Test(buffers, a_read_follows_each_of_many_writes_from_the_end_backwards)
{
    enum {
        PARTS = 12
    };
    weir_buffer *parts[PARTS];
    void *readers[PARTS];
    gpu_start(NULL);
    weir_buffer *buffer = new_buffer(PARTS * KIB, 0);
    void *writer = gpu_stream();
    for (uint32_t part = 0; part < PARTS; part++) {
        parts[part] = new_view(buffer, part * KIB, KIB);
        readers[part] = gpu_stream();
    }
    visit(parts[0], WEIR_SIDE_DEVICE, WEIR_WRITE, writer);
    gpu_synchronize();
    gpu_stall(writer);
    for (uint32_t part = PARTS; part-- > 0;) {
        gpu_fill(writer, acquire(parts[part], WEIR_SIDE_DEVICE, WEIR_WRITE, writer), KIB, part + 1);
        assert_ok(weir_buffer_release(parts[part], WEIR_SIDE_DEVICE, writer));
    }
    for (uint32_t part = 0; part < PARTS; part++) {
        gpu_expect(readers[part], acquire(parts[part], WEIR_SIDE_DEVICE, WEIR_READ, readers[part]), KIB, part + 1);
        assert_ok(weir_buffer_release(parts[part], WEIR_SIDE_DEVICE, readers[part]));
    }
    gpu_finish();
}

Test(buffers, a_write_through_a_kept_pointer_is_ordered_once_it_is_marked)
{
    gpu_start(NULL);
    void *stream = gpu_registered_stream();
    weir_buffer *buffer = new_buffer(MIB, WEIR_BUFFER_RESIDENT);
    void *kept = visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, stream);
    visit(buffer, WEIR_SIDE_HOST, WEIR_READ, stream);
    gpu_delay(stream, 5000);
    gpu_fill(stream, kept, MIB, 7);
    assert_ok(weir_buffer_mark_modified(buffer, WEIR_SIDE_DEVICE, stream));
    assert_mask(buffer, WEIR_OFFLOAD_GPU);
    host_expect(visit(buffer, WEIR_SIDE_HOST, WEIR_READ, gpu_stream()), MIB, 7);
    gpu_finish();
}

Test(buffers, a_managed_buffer_prefetches_in_place_of_copying)
{
    gpu_start(NULL);
    void *stream = gpu_registered_stream();
    weir_buffer *buffer = new_buffer(4 * MIB, WEIR_BUFFER_MANAGED);
    void *on_host = visit(buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL);
    host_fill(on_host, 4 * MIB, 1);
    cr_assert_eq(acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ_WRITE, stream), on_host);
    gpu_delay(stream, 5000);
    gpu_expect(stream, on_host, 4 * MIB, 1);
    gpu_fill(stream, on_host, 4 * MIB, 2);
    assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, stream));
    assert_mask(buffer, WEIR_OFFLOAD_GPU);
    host_expect(visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL), 4 * MIB, 2);
    assert_mask(buffer, WEIR_OFFLOAD_CPU);
    assert_stat("buffers.prefetches", 2);
    cr_assert_eq(stat_of("buffers.copies_to_host") + stat_of("buffers.copies_to_device") + stat_of("pinned.held_bytes"),
                 0);
    gpu_finish();
}

Test(buffers, a_capturing_stream_is_refused_and_an_access_can_span_a_capture)
{
    void *ptr;
    gpu_start(NULL);
    gpu_require(GPU_CAPTURE);
    void *stream = gpu_stream();
    weir_buffer *held = new_buffer(MIB, 0);
    weir_buffer *other = new_buffer(MIB, 0);
    acquire(held, WEIR_SIDE_DEVICE, WEIR_WRITE, stream);
    gpu_begin_capture(stream);
    assert_fails(weir_buffer_acquire(other, WEIR_SIDE_DEVICE, WEIR_WRITE, stream, &ptr), WEIR_ERR_UNSUPPORTED,
                 "capturing");
    assert_fails(weir_buffer_release(held, WEIR_SIDE_DEVICE, stream), WEIR_ERR_UNSUPPORTED, "capturing");
    cr_assert(gpu_end_capture(stream));
    assert_ok(weir_buffer_release(held, WEIR_SIDE_DEVICE, stream));
    assert_mask(other, WEIR_OFFLOAD_UNALLOCATED);
    gpu_finish();
}

Test(buffers, after_a_reset_only_pageable_sides_are_still_valid)
{
    gpu_start(NULL);
    gpu_require(GPU_RESET);
    weir_buffer *pageable = new_buffer(MIB, WEIR_BUFFER_PAGEABLE);
    weir_buffer *pinned = new_buffer(MIB, 0);
    host_fill(visit(pageable, WEIR_SIDE_HOST, WEIR_WRITE, NULL), MIB, 5);
    visit(pageable, WEIR_SIDE_DEVICE, WEIR_READ, NULL);
    visit(pinned, WEIR_SIDE_HOST, WEIR_WRITE, NULL);
    acquire(pinned, WEIR_SIDE_DEVICE, WEIR_READ, NULL);
    gpu_reset_device();
    assert_ok(weir_device_forget(0));
    assert_mask(pinned, WEIR_OFFLOAD_UNALLOCATED);
    assert_mask(pageable, WEIR_OFFLOAD_CPU);
    gpu_expect(NULL, visit(pageable, WEIR_SIDE_DEVICE, WEIR_READ, NULL), MIB, 5);
    assert_ok(weir_buffer_destroy(pinned));
    gpu_finish();
}

Test(buffers, a_spill_has_arrived_before_the_allocation_returns)
{
    gpu_start("device.limit=4MiB,device.spill=on");
    void *stream = gpu_registered_stream();
    weir_buffer *buffer = new_buffer(4 * MIB, 0);
    void *kept = visit(buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL);
    fill_on_device(buffer, 4 * MIB, 1, stream);
    gpu_delay(NULL, 20000);
    take_on(4 * MIB, WEIR_DEVICE, stream);
    host_fill(kept, 4 * MIB, 2);
    assert_ok(weir_buffer_mark_modified(buffer, WEIR_SIDE_HOST, NULL));
    host_expect(visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL), 4 * MIB, 2);
    gpu_finish();
}

Test(buffers, no_copy_goes_to_the_default_stream_while_a_blocking_stream_captures)
{
    void *ptr;
    gpu_start("device.limit=4MiB,device.spill=on");
    gpu_require(GPU_CAPTURE);
    void *other = gpu_registered_stream();
    weir_buffer *buffer = new_buffer(4 * MIB, 0);
    fill_on_device(buffer, 4 * MIB, 1, other);
    void *blocking = gpu_blocking_stream();
    gpu_begin_capture(blocking);
    assert_fails(weir_buffer_prefetch(buffer, WEIR_SIDE_HOST, NULL), WEIR_ERR_UNSUPPORTED, "capturing");
    assert_fails(weir_malloc_async(&ptr, MIB, WEIR_DEVICE, other), WEIR_ERR_NO_MEMORY, "device.limit");
    cr_assert(gpu_end_capture(blocking));
    gpu_finish();
}

Test(buffers, the_two_sides_of_an_external_buffer_are_ordered_together)
{
    weir_buffer *buffer;
    gpu_start(NULL);
    void *stream = gpu_registered_stream();
    void *host = take(MIB, WEIR_PINNED);
    assert_ok(weir_buffer_wrap(host, take(MIB, WEIR_DEVICE), MIB, WEIR_OFFLOAD_EXTERNAL, 0, &buffer));
    void *device = acquire(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, stream);
    gpu_delay(stream, 20000);
    gpu_fill(stream, device, MIB, 6);
    assert_ok(weir_memcpy_async(host, device, MIB, WEIR_COPY_DEVICE_TO_HOST, stream));
    assert_ok(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, stream));
    host_expect(visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL), MIB, 6);
    gpu_finish();
}
