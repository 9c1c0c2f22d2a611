/* The rules of buffers and of the device layer that need no driver. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "lib/buffer/range_set.h"
#include "test/support/checks.h"

/* This needs criterion.h first. */
#include <criterion/redirect.h>

static void stop(void)
{
    assert_ok(weir_shutdown());
}

TestSuite(buffers, .fini = stop);

Test(buffers, sides_come_on_first_use_and_only_stale_bytes_move)
{
    weir_buffer *buffer = new_buffer(1000, 0);
    assert_mask(buffer, WEIR_OFFLOAD_UNALLOCATED);
    cr_assert_eq(stat_of("device.held_bytes") + stat_of("pinned.held_bytes"), 0);
    cr_assert_eq(info_of(visit(buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL)).kind, WEIR_PINNED);
    assert_stat("device.held_bytes", 0);
    visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    assert_stat("buffers.copies_to_device", 0);
    visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL);
    visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL);
    assert_stat("buffers.copies_to_host", 1);

    weir_buffer *inner = new_view(new_view(buffer, 100, 800), 50, 10);
    cr_assert_eq(visit(inner, WEIR_SIDE_HOST, WEIR_WRITE, NULL),
                 (char *)visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL) + 150);
    visit(new_view(buffer, 990, 10), WEIR_SIDE_HOST, WEIR_READ_WRITE, NULL);
    assert_mask(buffer, WEIR_OFFLOAD_CPU);
    assert_ok(weir_buffer_prefetch(buffer, WEIR_SIDE_DEVICE, NULL));
    assert_mask(inner, WEIR_OFFLOAD_BOTH);
    assert_stat("buffers.copies_to_device", 2);
    assert_stat("buffers.bytes_to_device", 20);
    cr_assert_eq(info_of(visit(new_buffer(1, WEIR_BUFFER_PAGEABLE), WEIR_SIDE_HOST, WEIR_WRITE, NULL)).kind, WEIR_HOST);
}

Test(buffers, a_view_keeps_its_base_alive)
{
    weir_buffer *base = new_buffer(100, 0);
    weir_buffer *view = new_view(base, 90, 10);
    memset(visit(base, WEIR_SIDE_HOST, WEIR_WRITE, NULL), 7, 100);
    assert_ok(weir_buffer_destroy(base));
    cr_assert_eq(((char *)visit(view, WEIR_SIDE_DEVICE, WEIR_READ, NULL))[9], 7);
    assert_ok(weir_buffer_destroy(view));
    cr_assert_eq(stat_of("buffers.live") + stat_of("pinned.live_bytes") + stat_of("device.live_bytes"), 0);
}

Test(buffers, misuse_is_named_and_changes_nothing)
{
    void *ptr;
    int stream;
    weir_buffer *view;
    weir_buffer *buffer = new_buffer(100, 0);
    weir_buffer *front = new_view(buffer, 0, 60);
    weir_buffer *back = new_view(buffer, 60, 40);
    assert_fails(weir_buffer_view(front, 50, 11, &view), WEIR_ERR_INVALID, "does not fit in 60");
    assert_fails(weir_buffer_view(front, 1, SIZE_MAX, &view), WEIR_ERR_INVALID, "does not fit");
    assert_fails(weir_buffer_release(buffer, WEIR_SIDE_HOST, NULL), WEIR_ERR_STATE, "its own acquire");
    assert_fails(weir_buffer_mark_modified(buffer, WEIR_SIDE_HOST, NULL), WEIR_ERR_STATE, "no host side");
    assert_fails(weir_buffer_acquire(buffer, (weir_side)2, WEIR_READ, NULL, &ptr), WEIR_ERR_INVALID, "side 2");
    assert_fails(weir_buffer_acquire(buffer, WEIR_SIDE_HOST, (weir_access)0, NULL, &ptr), WEIR_ERR_INVALID, "access 0");
    assert_fails(weir_buffer_create(1, 8, &view), WEIR_ERR_INVALID, "flags 0x8");
    assert_fails(weir_buffer_create(SIZE_MAX, 0, &view), WEIR_ERR_INVALID, "overflows");

    acquire(front, WEIR_SIDE_HOST, WEIR_WRITE, NULL);
    assert_fails(weir_buffer_acquire(front, WEIR_SIDE_DEVICE, WEIR_READ, NULL, &ptr), WEIR_ERR_STATE, "held write");
    assert_fails(weir_buffer_prefetch(buffer, WEIR_SIDE_DEVICE, NULL), WEIR_ERR_STATE, "held write");
    assert_ok(weir_buffer_release(front, WEIR_SIDE_HOST, NULL));
    assert_fails(weir_buffer_acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ, NULL, &ptr), WEIR_ERR_STATE,
                 "bytes 60 to 100 of the buffer were never written");
    assert_stat("device.held_bytes", 0);

    acquire(front, WEIR_SIDE_HOST, WEIR_READ, NULL);
    acquire(front, WEIR_SIDE_DEVICE, WEIR_READ, &stream);
    visit(back, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    assert_fails(weir_buffer_acquire(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, &stream, &ptr), WEIR_ERR_STATE, "held read");
    assert_fails(weir_buffer_mark_modified(buffer, WEIR_SIDE_HOST, NULL), WEIR_ERR_STATE, "held read");
    assert_fails(weir_buffer_release(front, WEIR_SIDE_DEVICE, NULL), WEIR_ERR_STATE, "this handle and stream");
    assert_fails(weir_buffer_destroy(front), WEIR_ERR_STATE, "still held");
    assert_fails(weir_buffer_resize(buffer, 200, NULL), WEIR_ERR_STATE, "is held");
    assert_fails(weir_buffer_drop(buffer, WEIR_SIDE_HOST, NULL), WEIR_ERR_STATE, "is held");
    assert_ok(weir_buffer_release(front, WEIR_SIDE_HOST, NULL));
    assert_ok(weir_buffer_release(front, WEIR_SIDE_DEVICE, &stream));
    assert_fails(weir_buffer_resize(buffer, 99, NULL), WEIR_ERR_STATE, "a view ends at 100");
    assert_fails(weir_buffer_resize(front, 10, NULL), WEIR_ERR_INVALID, "a view");
    assert_mask(front, WEIR_OFFLOAD_BOTH);
    assert_mask(back, WEIR_OFFLOAD_GPU);
}

Test(buffers, a_failed_allocation_loses_nothing)
{
    void *ptr;
    size_t bytes;
    assert_ok(weir_init("device.limit=3MiB,pinned.limit=3MiB"));
    weir_buffer *buffer = new_buffer(2 * MIB, 0);
    memset(visit(buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL), 7, 2 * MIB);
    void *in_the_way = take(2 * MIB, WEIR_DEVICE);
    assert_fails(weir_buffer_acquire(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL, &ptr), WEIR_ERR_NO_MEMORY,
                 "device.limit");
    assert_fails(weir_buffer_drop(buffer, WEIR_SIDE_HOST, NULL), WEIR_ERR_NO_MEMORY, "device.limit");
    assert_fails(weir_buffer_resize(buffer, 3 * MIB, NULL), WEIR_ERR_NO_MEMORY, "pinned.limit");
    assert_ok(weir_buffer_size(buffer, &bytes));
    assert_mask(buffer, WEIR_OFFLOAD_CPU);
    assert_ok(weir_free(in_the_way));
    cr_assert(bytes == 2 * MIB && ((char *)visit(buffer, WEIR_SIDE_DEVICE, WEIR_READ, NULL))[bytes - 1] == 7);
}

Test(buffers, the_callers_memory_is_used_in_place)
{
    char mine[64] = "abc";
    weir_buffer *buffer;
    assert_fails(weir_buffer_wrap(mine, NULL, 64, WEIR_OFFLOAD_BOTH, 0, &buffer), WEIR_ERR_INVALID,
                 "device side is valid");
    assert_fails(weir_buffer_wrap(mine, NULL, 64, WEIR_OFFLOAD_PARTIAL, 0, &buffer), WEIR_ERR_INVALID, "mask 0x4");
    assert_ok(weir_buffer_wrap(mine, NULL, 64, WEIR_OFFLOAD_CPU, 0, &buffer));
    ((char *)visit(buffer, WEIR_SIDE_DEVICE, WEIR_READ_WRITE, NULL))[0] = 'A';
    cr_assert_eq(visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL), mine);
    cr_assert_str_eq(mine, "Abc");
    mine[1] = 'B';
    assert_ok(weir_buffer_mark_modified(buffer, WEIR_SIDE_HOST, NULL));
    assert_fails(weir_buffer_resize(buffer, 65, NULL), WEIR_ERR_STATE, "drop that side first");
    assert_ok(weir_buffer_drop(buffer, WEIR_SIDE_HOST, NULL));
    mine[2] = 'C';
    assert_ok(weir_buffer_resize(buffer, 65, NULL));
    cr_assert_str_eq(visit(new_view(buffer, 0, 64), WEIR_SIDE_HOST, WEIR_READ, NULL), "ABc");
}

Test(buffers, an_externally_managed_buffer_is_never_copied)
{
    char host[8] = "host";
    char device[8] = "device";
    weir_buffer *buffer;
    void *ptr;
    assert_ok(weir_buffer_wrap(host, device, 8, WEIR_OFFLOAD_EXTERNAL, 0, &buffer));
    visit(buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL);
    assert_ok(weir_buffer_prefetch(buffer, WEIR_SIDE_DEVICE, NULL));
    cr_assert_str_eq(visit(buffer, WEIR_SIDE_DEVICE, WEIR_READ, NULL), "device");
    assert_mask(new_view(buffer, 1, 2), 0x100);
    assert_ok(weir_buffer_wrap(host, NULL, 8, WEIR_OFFLOAD_EXTERNAL, 0, &buffer));
    assert_fails(weir_buffer_acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ, NULL, &ptr), WEIR_ERR_STATE,
                 "no device side");
}

Test(buffers, an_empty_buffer_works_and_can_grow)
{
    weir_buffer *buffer = new_buffer(0, 0);
    cr_assert_null(visit(buffer, WEIR_SIDE_DEVICE, WEIR_READ_WRITE, NULL));
    assert_mask(buffer, WEIR_OFFLOAD_UNALLOCATED);
    assert_ok(weir_buffer_resize(buffer, MIB, NULL));
    cr_assert_not_null(visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL));
    assert_ok(weir_buffer_resize(buffer, 256, NULL));
    assert_stat("device.live_bytes", 256);
    assert_mask(buffer, WEIR_OFFLOAD_GPU);
    assert_ok(weir_buffer_resize(buffer, 0, NULL));
    assert_stat("device.live_bytes", 0);
}

Test(buffers, the_least_recently_used_unheld_buffer_spills_first)
{
    void *ptr;
    weir_buffer *buffers[5];
    assert_ok(weir_init("device.limit=16MiB,device.spill=on"));
    for (size_t index = 0; index < 5; index++)
        buffers[index] = new_buffer(4 * MIB, index == 0 ? WEIR_BUFFER_RESIDENT : 0);
    for (size_t index = 0; index < 4; index++)
        *(size_t *)visit(buffers[index], WEIR_SIDE_DEVICE, WEIR_WRITE, NULL) = index;
    acquire(buffers[1], WEIR_SIDE_DEVICE, WEIR_READ, NULL);
    visit(buffers[3], WEIR_SIDE_DEVICE, WEIR_READ, NULL);
    visit(buffers[2], WEIR_SIDE_DEVICE, WEIR_READ, NULL);
    assert_fails(weir_malloc(&ptr, 17 * MIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "device.limit");
    assert_stat("buffers.spills", 0);

    visit(buffers[4], WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    for (size_t index = 0; index < 5; index++)
        assert_mask(buffers[index], index == 3 ? WEIR_OFFLOAD_CPU : WEIR_OFFLOAD_GPU);
    cr_assert_eq(*(size_t *)visit(buffers[3], WEIR_SIDE_DEVICE, WEIR_READ, NULL), 3);
    assert_mask(buffers[2], WEIR_OFFLOAD_CPU);
    take(8 * MIB, WEIR_DEVICE);
    assert_stat("buffers.spilled_bytes", 16 * MIB);
    assert_stat("buffers.bytes_to_host", 12 * MIB); /* One was still valid on the host. */
    assert_fails(weir_malloc(&ptr, MIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "device.limit");
}

Test(buffers, a_buffer_that_cannot_spill_does_not_hide_one_that_can)
{
    static char memory[12 * MIB];
    weir_buffer *buffers[2];
    assert_ok(weir_init("device.limit=16MiB,pinned.limit=10MiB,device.spill=on"));
    for (size_t index = 0; index < 2; index++) {
        assert_ok(weir_buffer_wrap(memory, NULL, (12 - 8 * index) * MIB, WEIR_OFFLOAD_CPU, 0, &buffers[index]));
        assert_ok(weir_buffer_drop(buffers[index], WEIR_SIDE_HOST, NULL));
    }
    take(4 * MIB, WEIR_DEVICE);
    assert_mask(buffers[0], WEIR_OFFLOAD_GPU);
    assert_mask(buffers[1], WEIR_OFFLOAD_CPU);
}

Test(buffers, named_arenas_supply_the_sides_and_outlive_the_buffer)
{
    weir_arena *device;
    weir_buffer *buffer;
    assert_fails(weir_arena_create("a", WEIR_PINNED, 0, "spill=on", 0, NULL, &device), WEIR_ERR_CONFIG,
                 "only for device");
    assert_ok(weir_arena_create("fields", WEIR_DEVICE, 0, "limit=4MiB,spill=on", 0, NULL, &device));
    assert_fails(weir_buffer_create_in(device, NULL, 1, 0, &buffer), WEIR_ERR_INVALID, "host arena");
    assert_fails(weir_buffer_create_in(NULL, device, 1, WEIR_BUFFER_MANAGED, &buffer), WEIR_ERR_INVALID,
                 "device arena");
    for (int round = 0; round < 3; round++) {
        assert_ok(weir_buffer_create_in(NULL, device, 4 * MIB, 0, &buffer));
        assert_fails(weir_arena_destroy(device), WEIR_ERR_STATE, "buffers");
        cr_assert_eq(info_of(visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL)).owner, device);
    }
    assert_stat("buffers.spills", 2);
}

static void *use_own_stripes(void *argument)
{
    weir_buffer **views = argument;
    for (unsigned round = 1; round <= 3000; round++) {
        weir_side side = (weir_side)(round / 3 % 2);
        unsigned *count = acquire(views[round % 2], side, WEIR_READ_WRITE, views);
        ++*count;
        assert_ok(weir_buffer_release(views[round % 2], side, views));
    }
    return NULL;
}

Test(buffers, threads_share_one_buffer_through_views)
{
    weir_buffer *views[3][2];
    pthread_t threads[3];
    weir_buffer *buffer = new_buffer(6 * sizeof(unsigned), 0);
    memset(visit(buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL), 0, 6 * sizeof(unsigned));
    for (size_t index = 0; index < 6; index++)
        views[index % 3][index / 3] = new_view(buffer, index * sizeof(unsigned), sizeof(unsigned));
    for (size_t index = 0; index < 3; index++)
        threads[index] = start_thread(use_own_stripes, views[index]);
    for (size_t index = 0; index < 3; index++)
        pthread_join(threads[index], NULL);
    const unsigned *counts = visit(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL);
    for (size_t index = 0; index < 6; index++)
        cr_assert_eq(counts[index], 1500);
}

Test(buffers, with_init_none_the_host_works_and_any_use_of_a_gpu_is_an_error)
{
    void *ptr;
    int count;
    char copy[4];
    assert_ok(weir_init("init=none"));
    weir_buffer *buffer = new_buffer(4, 0);
    assert_ok(weir_memset(visit(buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL), 'x', 4));
    assert_ok(weir_buffer_resize(buffer, 1000, NULL));
    assert_ok(weir_memcpy(copy, visit(new_view(buffer, 0, 4), WEIR_SIDE_HOST, WEIR_READ, NULL), 4, WEIR_COPY_AUTO));
    cr_assert_arr_eq(copy, "xxxx", 4);
    assert_fails(weir_buffer_acquire(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL, &ptr), WEIR_ERR_STATE, "init=none");
    assert_fails(weir_buffer_drop(buffer, WEIR_SIDE_HOST, NULL), WEIR_ERR_STATE, "init=none");
    assert_fails(weir_device_count(&count), WEIR_ERR_STATE, "init=none");
    assert_fails(weir_stream_create(WEIR_STREAM_NONBLOCKING, 0, &ptr), WEIR_ERR_STATE, "init=none");
    assert_fails(weir_stream_synchronize(NULL), WEIR_ERR_STATE, "init=none");
}

Test(buffers, a_copy_that_weir_can_see_is_wrong_is_refused)
{
    char mine[16] = "";
    void *ptr;
    char *device = take(4 * MIB, WEIR_DEVICE);
    assert_fails(weir_memcpy(mine, device, 16, WEIR_COPY_HOST_TO_DEVICE), WEIR_ERR_INVALID, "against its direction");
    assert_fails(weir_memcpy(device, mine, 16, WEIR_COPY_DEVICE_TO_HOST), WEIR_ERR_INVALID, "against its direction");
    assert_fails(weir_memcpy(device + 4 * MIB - 8, mine, 16, WEIR_COPY_AUTO), WEIR_ERR_INVALID, "past the end");
    assert_fails(weir_memset(device, 0, 4 * MIB + 1), WEIR_ERR_INVALID, "past the end");
    assert_fails(weir_memcpy_async(device, device + 8, 16, WEIR_COPY_AUTO, NULL), WEIR_ERR_INVALID, "overlap");
    assert_fails(weir_memcpy(NULL, mine, 16, WEIR_COPY_AUTO), WEIR_ERR_INVALID, "is NULL");
    assert_fails(weir_memcpy(device, mine, 16, (weir_copy_direction)4), WEIR_ERR_INVALID, "direction 4");
    assert_fails(weir_calloc(&ptr, SIZE_MAX / 2, 4, WEIR_DEVICE), WEIR_ERR_INVALID, "overflows");
    assert_ok(weir_memcpy(NULL, NULL, 0, WEIR_COPY_AUTO));
}

Test(buffers, emulated_streams_and_threads_have_their_own_device)
{
    void *stream;
    assert_ok(weir_init("emulate.devices=3"));
    assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, 2, &stream));
    assert_ok(weir_device_set(1));
    cr_assert_eq(info_of(take_on(1, WEIR_DEVICE, stream)).device, 2);
    cr_assert_eq(info_of(take(1, WEIR_DEVICE)).device, 1);
}

Test(checks, a_failed_check_names_its_expression_and_place, .init = cr_redirect_stderr)
{
    char expected[300];
    cr_assert_eq(WEIR_CHECK(weir_free(NULL)), WEIR_OK);
    snprintf(expected, sizeof expected, "%s:%d: in %s: weir_device_get(NULL) gave WEIR_ERR_INVALID: %s\n", __FILE__,
             __LINE__ + 1, __func__, "weir_device_get: the argument 'device' is NULL");
    cr_assert_eq(WEIR_CHECK(weir_device_get(NULL)), WEIR_ERR_INVALID);
    fflush(stderr);
    cr_assert_stderr_eq_str(expected);
}

Test(checks, a_failed_check_aborts_when_asked, .signal = SIGABRT, .init = cr_redirect_stderr)
{
    WEIR_CHECK_OR_ABORT(weir_device_get(NULL));
}

static size_t depth_of(const weir_range_set *set, size_t position)
{
    size_t depth = 0;
    for (const weir_range_node *node = set->root; node; depth++)
        node = position < node->range.start ? node->left : node->right;
    return depth;
}

Test(range_set, stays_shallow_when_ranges_come_in_order_and_merges_them_again)
{
    weir_range_set set = {0};
    size_t deepest = 0;
    for (size_t index = 0; index < 100000 && weir_range_set_reserve(&set); index++)
        weir_range_set_add(&set, (weir_range){2 * index, 2 * index + 1});
    for (size_t index = 0; index < 200000; index++)
        deepest = weir_max(deepest, depth_of(&set, index));
    cr_assert(deepest > 16 && deepest < 60, "the depth is %zu", deepest);
    for (size_t index = 0; index < 100000 && weir_range_set_reserve(&set); index++)
        weir_range_set_add(&set, (weir_range){2 * index + 1, 2 * index + 2});
    cr_assert(depth_of(&set, 0) == 1 && set.root->range.start == 0 && set.root->range.end == 200000);
    weir_range_set_clear(&set);
}
