/* Devices, streams, events and copies, as a C program with no vendor header would use them. */
#include <string.h>

#include "test/support/gpu.h"

static void *new_stream(weir_stream_type type)
{
    void *stream;
    assert_ok(weir_stream_create(type, WEIR_CURRENT_DEVICE, &stream));
    return stream;
}

static bool is_done(void *stream)
{
    bool done;
    assert_ok(weir_stream_query(stream, &done));
    return done;
}

Test(device_layer, describes_and_selects_the_device)
{
    size_t before;
    size_t after;
    size_t total;
    int device = -1;
    gpu_start(NULL);
    assert_ok(weir_device_set(0));
    assert_ok(weir_device_get(&device));
    cr_assert_eq(device, 0);
    assert_fails(weir_device_set(99), WEIR_ERR_INVALID, "no device 99");
    assert_ok(weir_device_memory(0, &before, &total));
    take(GIB, WEIR_DEVICE);
    assert_ok(weir_device_memory(0, &after, NULL));
    cr_assert(before <= total && after + GIB / 2 < before);
    gpu_gate *gate = gpu_stall(gpu_stream());
    assert_ok(weir_device_check(0));
    cr_assert_not(gpu_host_waited_for(gate));
    assert_ok(weir_device_synchronize(WEIR_CURRENT_DEVICE));
    cr_assert(gpu_host_waited_for(gate));
    gpu_finish();
}

Test(device_layer, each_type_of_stream_blocks_as_its_name_says)
{
    gpu_start(NULL);
    gpu_require(GPU_BLOCKING_STREAMS);
    void *blocking = new_stream(WEIR_STREAM_DEFAULT_BLOCKING);
    void *free_running = new_stream(WEIR_STREAM_NONBLOCKING);
    cr_assert_null(new_stream(WEIR_STREAM_GLOBAL_BLOCKING));
    gpu_gate *gate = gpu_stall(NULL);
    gpu_delay(blocking, 1);
    gpu_delay(free_running, 1);
    assert_ok(weir_stream_synchronize(free_running));
    cr_assert(!is_done(blocking) && !gpu_host_waited_for(gate));
    assert_ok(weir_stream_destroy(blocking));
    assert_fails(weir_stream_destroy(blocking), WEIR_ERR_INVALID, "destroyed already");
    assert_fails(weir_stream_destroy(gpu_stream()), WEIR_ERR_INVALID, "not from weir_stream_create");
    assert_ok(weir_stream_register(free_running));
    assert_fails(weir_stream_destroy(free_running), WEIR_ERR_STATE, "still registered");
    gpu_finish();
}

Test(device_layer, a_stream_can_be_unregistered_for_a_capture_and_still_destroyed)
{
    gpu_start(NULL);
    gpu_require(GPU_CAPTURE);
    void *stream = new_stream(WEIR_STREAM_NONBLOCKING);
    void *helper = gpu_stream();
    char *block = take(MIB, WEIR_DEVICE);
    assert_ok(weir_stream_unregister(stream));
    gpu_begin_capture(stream);
    assert_ok(weir_memset_async(block, 0, 256, stream));
    assert_ok(weir_memcpy_async(block + 256, block, 256, WEIR_COPY_DEVICE_TO_DEVICE, stream));
    assert_ok(weir_device_check(0));
    assert_ok(weir_stream_synchronize(helper));
    cr_assert(gpu_end_capture(stream));
    assert_ok(weir_stream_destroy(stream));
    gpu_finish();
}

Test(device_layer, events_order_streams_and_the_host)
{
    weir_event *event;
    bool done;
    gpu_start(NULL);
    void *a = new_stream(WEIR_STREAM_NONBLOCKING);
    void *b = gpu_stream();
    void *block = take(MIB, WEIR_PINNED);
    assert_ok(weir_event_create(0, &event));
    assert_ok(weir_event_query(event, &done));
    cr_assert(done);
    gpu_gate *gate = gpu_stall(a);
    gpu_fill(a, block, MIB, 1);
    assert_ok(weir_event_record(event, a));
    assert_ok(weir_stream_wait_event(b, event));
    gpu_expect(b, block, MIB, 1);
    assert_ok(weir_event_query(event, &done));
    cr_assert_not(done);
    gpu_open(gate);
    assert_ok(weir_event_synchronize(event));
    host_expect(block, MIB, 1);
    assert_ok(weir_stream_wait(a, b));
    gpu_fill(a, block, MIB, 2);
    assert_ok(weir_event_destroy(event));
    gpu_finish();
}

static void fork_and_join(weir_stream_type type, weir_join_mode mode)
{
    void *children[3];
    void *parent = new_stream(WEIR_STREAM_NONBLOCKING);
    char *block = take(3 * MIB, WEIR_DEVICE);
    gpu_gate *gate = gpu_stall(parent);
    gpu_fill(parent, block, 3 * MIB, 1);
    assert_ok(weir_stream_fork(parent, type, 3, children));
    for (size_t index = 0; index < 3; index++) {
        gpu_expect(children[index], block + index * MIB, MIB, 1);
        gpu_delay(children[index], 1000);
        gpu_fill(children[index], block + index * MIB, MIB, 2);
    }
    gpu_open(gate);
    gate = gpu_stall(parent);
    assert_ok(weir_stream_join(parent, mode, 3, children));
    gpu_expect(parent, block, 3 * MIB, 2);
    cr_assert_eq(children[2] == NULL, mode == WEIR_JOIN_DESTROY || type == WEIR_STREAM_GLOBAL_BLOCKING);
    if (mode == WEIR_JOIN_SYNC) {
        gpu_expect(children[0], block, 3 * MIB, 2);
        cr_assert_not(is_done(children[0]));
    } else if (mode == WEIR_JOIN_NO_SYNC) {
        assert_ok(weir_stream_synchronize(children[0]));
    }
    cr_assert_not(gpu_host_waited_for(gate));
    gpu_open(gate);
    gpu_synchronize();
    for (size_t index = 0; index < 3; index++)
        assert_ok(weir_stream_destroy(children[index]));
    assert_ok(weir_stream_destroy(parent));
}

Test(device_layer, forks_join_in_each_mode)
{
    gpu_start(NULL);
    for (weir_stream_type type = WEIR_STREAM_GLOBAL_BLOCKING; type <= WEIR_STREAM_NONBLOCKING; type++) {
        if (type == WEIR_STREAM_DEFAULT_BLOCKING && gpu_lack_of(GPU_BLOCKING_STREAMS))
            continue;
        for (weir_join_mode mode = WEIR_JOIN_DESTROY; mode <= WEIR_JOIN_NO_SYNC; mode++)
            fork_and_join(type, mode);
    }
    gpu_finish();
}

Test(device_layer, an_iterator_takes_turns_between_the_parents_work)
{
    weir_stream_iterator *iterator;
    void *streams[7];
    gpu_start(NULL);
    void *parent = new_stream(WEIR_STREAM_NONBLOCKING);
    char *block = take(7 * MIB, WEIR_PINNED);
    assert_ok(weir_stream_iterator_create(parent, 3, &iterator));
    for (uint32_t loop = 1; loop <= 2; loop++) {
        gpu_delay(parent, 2000);
        gpu_fill(parent, block, 7 * MIB, loop);
        for (size_t step = 0; step < 7; step++) {
            assert_ok(weir_stream_iterator_next(iterator, &streams[step]));
            gpu_expect(streams[step], block + step * MIB, MIB, loop);
            gpu_delay(streams[step], 500);
            gpu_fill(streams[step], block + step * MIB, MIB, 10 * loop);
        }
        assert_ok(weir_stream_iterator_end(iterator, loop == 2 ? WEIR_ITERATOR_SYNCHRONIZE : 0));
    }
    host_expect(block, 7 * MIB, 20);
    cr_assert(streams[0] != streams[1] && streams[1] != streams[2] && streams[0] == streams[3] &&
              streams[0] == streams[6]);
    assert_fails(weir_stream_iterator_end(iterator, 2), WEIR_ERR_INVALID, "flags 0x2");
    assert_ok(weir_stream_iterator_destroy(iterator));
    assert_fails(weir_stream_destroy(streams[0]), WEIR_ERR_INVALID, "destroyed already");
    gpu_finish();
}

Test(device_layer, bytes_pass_between_every_two_kinds)
{
    unsigned char sent[1000];
    unsigned char received[sizeof sent];
    gpu_start(NULL);
    void *stream = new_stream(WEIR_STREAM_NONBLOCKING);
    for (unsigned pair = 0; pair < 16; pair++) {
        char *first = take(sizeof sent, (weir_kind)(pair / 4));
        char *second = take(sizeof sent, (weir_kind)(pair % 4));
        for (size_t index = 0; index < sizeof sent; index++)
            sent[index] = (unsigned char)(index * 7 + pair);
        assert_ok(weir_memcpy(first, sent, sizeof sent, WEIR_COPY_AUTO));
        assert_ok(weir_memset(first + 1, 0x1AB, 3));
        gpu_delay(stream, 100);
        assert_ok(weir_memcpy_async(second, first, sizeof sent, WEIR_COPY_AUTO, stream));
        assert_ok(weir_memset_async(second + 997, 5, 2, stream));
        assert_ok(weir_stream_synchronize(stream));
        assert_ok(weir_memcpy(received, second, sizeof sent, WEIR_COPY_AUTO));
        memset(sent + 1, 0xAB, 3);
        memset(sent + 997, 5, 2);
        cr_assert_arr_eq(received, sent, sizeof sent, "from kind %u to kind %u", pair / 4, pair % 4);
    }
    gpu_finish();
}

Test(device_layer, a_blocking_copy_has_arrived_for_every_stream)
{
    gpu_start(NULL);
    char *host = take(MIB, WEIR_PINNED);
    char *device = take(2 * MIB, WEIR_DEVICE);
    host_fill(host, MIB, 1);
    gpu_delay(NULL, 3000);
    assert_ok(weir_memcpy(device, host, MIB, WEIR_COPY_HOST_TO_DEVICE));
    host_fill(host, MIB, 2);
    gpu_delay(NULL, 3000);
    assert_ok(weir_memcpy(device + MIB, device, MIB, WEIR_COPY_DEVICE_TO_DEVICE));
    gpu_expect(gpu_stream(), device + MIB, MIB, 1);
    assert_ok(weir_memcpy(host, device, MIB, WEIR_COPY_DEVICE_TO_HOST));
    host_expect(host, MIB, 1);
    gpu_finish();
}

Test(device_layer, zeroed_allocations_are_zero_in_reused_memory)
{
    gpu_start(NULL);
    void *stream = new_stream(WEIR_STREAM_NONBLOCKING);
    for (unsigned round = 0; round < 8; round++) {
        weir_kind kind = (weir_kind)(round / 2);
        void *dirty = take(4 * MIB, kind);
        void *zeroed;
        uint64_t ends[2] = {1, 1};
        assert_ok(weir_memset(dirty, 0xFF, 4 * MIB));
        assert_ok(weir_free_idle(dirty));
        assert_ok(round % 2 ? weir_calloc(&zeroed, MIB, 4, kind) : weir_calloc_async(&zeroed, MIB, 4, kind, stream));
        cr_assert_eq(zeroed, dirty);
        assert_ok(weir_stream_synchronize(stream));
        assert_ok(weir_memcpy(&ends[0], zeroed, 8, WEIR_COPY_AUTO));
        assert_ok(weir_memcpy(&ends[1], (char *)zeroed + 4 * MIB - 8, 8, WEIR_COPY_AUTO));
        cr_assert(ends[0] == 0 && ends[1] == 0);
    }
    gpu_finish();
}

Test(device_layer, advice_and_prefetches_reach_the_driver)
{
    gpu_start(NULL);
    gpu_require(GPU_HINTS);
    void *block = take(4 * MIB, WEIR_MANAGED);
    assert_ok(weir_advise(block, 4 * MIB, WEIR_ADVISE_READ_MOSTLY, 0));
    cr_assert_eq(gpu_hint_of(block, 4 * MIB, GPU_READ_MOSTLY), 1);
    assert_ok(weir_advise(block, 4 * MIB, WEIR_ADVISE_NOT_READ_MOSTLY, 0));
    cr_assert_eq(gpu_hint_of(block, 4 * MIB, GPU_READ_MOSTLY), 0);
    assert_ok(weir_advise(block, 4 * MIB, WEIR_ADVISE_PREFERRED_LOCATION, WEIR_CPU));
    cr_assert_eq(gpu_hint_of(block, 4 * MIB, GPU_PREFERRED_LOCATION), WEIR_CPU);
    assert_ok(weir_advise(block, 4 * MIB, WEIR_ADVISE_NO_PREFERRED_LOCATION, WEIR_CPU));
    assert_ok(weir_advise(block, 4 * MIB, WEIR_ADVISE_ACCESSED_BY, WEIR_CURRENT_DEVICE));
    cr_assert_eq(gpu_hint_of(block, 4 * MIB, GPU_PREFERRED_LOCATION), GPU_NOWHERE);
    assert_ok(weir_prefetch(block, 4 * MIB, 0, NULL));
    cr_assert_eq(gpu_hint_of(block, 4 * MIB, GPU_LAST_PREFETCH), 0);
    assert_ok(weir_prefetch(block, 4 * MIB, WEIR_CPU, NULL));
    gpu_synchronize();
    cr_assert_eq(gpu_hint_of(block, 4 * MIB, GPU_LAST_PREFETCH), WEIR_CPU);
    assert_fails(weir_prefetch(take(1, WEIR_DEVICE), 1, 0, NULL), WEIR_ERR_INVALID, "needs managed memory");
    gpu_finish();
}

Test(device_layer, arena_options_shape_managed_memory)
{
    gpu_start("managed.advice=prefer_device,managed.prefetch=on");
    gpu_require(GPU_HINTS);
    void *managed = take_on(4 * MIB, WEIR_MANAGED, gpu_stream());
    gpu_synchronize();
    cr_assert_eq(gpu_hint_of(managed, 4 * MIB, GPU_PREFERRED_LOCATION), 0);
    cr_assert_eq(gpu_hint_of(managed, 4 * MIB, GPU_LAST_PREFETCH), 0);
    gpu_finish();
}

Test(device_layer, arena_options_shape_pinned_memory)
{
    void *on_device;
    gpu_start("pinned.mapped=on,pinned.write_combined=on");
    gpu_require(GPU_PINNED_FLAGS);
    take(256, WEIR_PINNED);
    void *pinned = take(MIB, WEIR_PINNED);
    cr_assert(gpu_has_all_pinned_flags(pinned));
    host_fill(pinned, MIB, 4);
    assert_ok(weir_pinned_device_pointer(pinned, &on_device));
    gpu_expect(NULL, on_device, MIB, 4);
    gpu_finish();
}
