/* weir notices a reset by itself, whichever call comes first after it. */
#include "test/support/gpu.h"

#define BLOCK (2 * MIB)
#define TOUCHED (4 * KIB) /* The stand-in is slow to fill more under a sanitizer. */

Test(resets, s22_nothing_from_before_a_reset_is_used_after_it)
{
    void *ptr;
    weir_arena *homed;
    gpu_start(NULL);
    gpu_require(GPU_RESET);
    void *old = gpu_registered_stream();
    void *unregistered = gpu_stream();
    assert_ok(weir_arena_create("homed", WEIR_DEVICE, 0, NULL, WEIR_ARENA_HOME_STREAM, old, &homed));
    void *live = take_on(512, WEIR_DEVICE, old);
    assert_ok(weir_record_use(live, unregistered));
    assert_ok(weir_free_async(take_on(MIB, WEIR_DEVICE, old), old));
    assert_ok(weir_free_async(take_on(MIB, WEIR_PINNED, unregistered), unregistered));
    gpu_reset_device();

    void *stream = gpu_stream();
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 0);
    assert_stat("pinned.held_bytes", 0);
    assert_stat("device.live_blocks", 0);
    assert_fails(weir_free(live), WEIR_ERR_NOT_OWNED, "");
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        void *block = take_on(MIB, kind, stream);
        gpu_fill(stream, block, MIB, 7);
        gpu_expect(stream, block, MIB, 7);
        assert_ok(weir_free_async(block, stream));
    }
    assert_ok(weir_arena_malloc(homed, &ptr, MIB, 0));
    assert_ok(weir_arena_free(homed, ptr));
    assert_ok(weir_arena_destroy(homed));
    gpu_finish();
}

Test(resets, a_shutdown_after_a_reset_frees_nothing_stale)
{
    gpu_start(NULL);
    gpu_require(GPU_RESET);
    void *stream = gpu_stream();
    assert_ok(weir_free_async(take_on(4 * MIB, WEIR_DEVICE, stream), stream));
    gpu_reset_device();
    char *foreign = gpu_take_foreign(4 * MIB, WEIR_DEVICE);
    assert_ok(weir_shutdown());
    gpu_fill(NULL, foreign, 4 * MIB, 1);
    gpu_expect(NULL, foreign, 4 * MIB, 1);
    gpu_finish();
}

/* What a program had before the reset. */
static struct {
    void *registered;
    void *made;
    weir_arena *named;
    weir_arena *homed;
    weir_arena *homed_host;
    weir_buffer *buffer;
    weir_event *event;
    weir_stream_iterator *iterator;
    void *block;
    void *host_block;
} old;

static void warm(void *stream)
{
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
        assert_ok(weir_free_async(take_on(BLOCK, kind, stream), stream));
}

static void warm_every_path(void)
{
    void *ptr;
    old.registered = gpu_registered_stream();
    assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, 0, &old.made));
    assert_ok(weir_arena_create("named", WEIR_DEVICE, 0, NULL, 0, NULL, &old.named));
    assert_ok(weir_arena_create("homed", WEIR_DEVICE, 0, NULL, WEIR_ARENA_HOME_STREAM, old.registered, &old.homed));
    assert_ok(weir_arena_create("paged", WEIR_HOST, 0, NULL, WEIR_ARENA_HOME_STREAM, old.registered, &old.homed_host));
    assert_ok(weir_event_create(0, &old.event));
    assert_ok(weir_stream_iterator_create(NULL, 2, &old.iterator));
    assert_ok(weir_arena_malloc(old.homed_host, &old.host_block, 100, 0));
    old.block = take(BLOCK, WEIR_DEVICE);
    old.buffer = new_buffer(BLOCK, 0);
    visit(old.buffer, WEIR_SIDE_HOST, WEIR_WRITE, NULL);
    visit(old.buffer, WEIR_SIDE_DEVICE, WEIR_READ_WRITE, NULL);
    for (weir_arena **arena = (weir_arena *[]){old.named, old.homed, NULL}; *arena; arena++) {
        assert_ok(weir_arena_malloc(*arena, &ptr, BLOCK, 0));
        assert_ok(weir_arena_free(*arena, ptr));
    }
    void *spare[] = {take(BLOCK, WEIR_DEVICE), take(BLOCK, WEIR_MANAGED), take(BLOCK, WEIR_PINNED)};
    void *streams[] = {NULL, gpu_thread_stream(), gpu_stream(), old.registered};
    for (size_t index = 0; index < COUNT_OF(streams); index++)
        warm(streams[index]);
    for (size_t index = 0; index < COUNT_OF(spare); index++)
        assert_ok(weir_free_idle(spare[index]));
}

static void *take_from(weir_arena *arena)
{
    void *ptr;
    assert_ok(weir_arena_malloc(arena, &ptr, BLOCK, 0));
    return ptr;
}

enum {
    ALLOCATIONS = 12,
    OTHER_CALLS = 16
};

static void *allocate_by(unsigned path)
{
    if (path < 3)
        return take(BLOCK, WEIR_DEVICE + path);
    if (path < 7)
        return take_on(BLOCK, WEIR_DEVICE,
                       path == 3   ? NULL
                       : path == 4 ? gpu_thread_stream()
                       : path == 5 ? gpu_stream()
                                   : gpu_registered_stream());
    if (path < 9)
        return take_from(path == 7 ? old.named : old.homed);
    if (path == 9)
        return take_on(BLOCK, WEIR_PINNED, NULL);
    return visit(old.buffer, path == 10 ? WEIR_SIDE_DEVICE : WEIR_SIDE_HOST, WEIR_WRITE, NULL);
}

static void call_by(unsigned path, char *foreign)
{
    bool done;
    void *stream;
    weir_arena_attributes attributes = {.struct_size = sizeof attributes};
    switch (path) {
    case 0:
        return assert_ok(weir_trim());
    case 1:
        return assert_ok(weir_arena_trim(old.named, 0, NULL));
    case 2:
        return assert_ok(weir_arena_destroy(old.homed));
    case 3:
        return assert_fails(weir_free_async(old.block, gpu_stream()), WEIR_ERR_NOT_OWNED, "");
    case 4:
        return assert_ok(weir_arena_free(old.homed_host, old.host_block));
    case 5:
        return assert_fails(weir_record_use(old.block, NULL), WEIR_ERR_NOT_OWNED, "");
    case 6:
        return assert_fails(weir_resize(old.block, MIB), WEIR_ERR_NOT_OWNED, "");
    case 7:
        return assert_fails(weir_stream_destroy(old.made), WEIR_ERR_INVALID, "destroyed already");
    case 8:
        return assert_fails(weir_stream_unregister(old.registered), WEIR_ERR_INVALID, "not registered");
    case 9:
        return assert_fails(weir_event_query(old.event, &done), WEIR_ERR_STATE, "was lost");
    case 10:
        return assert_ok(weir_buffer_drop(old.buffer, WEIR_SIDE_DEVICE, NULL));
    case 11:
        return assert_ok(weir_memset(foreign, 0, TOUCHED));
    case 12:
        return assert_ok(weir_option_set("device.cache_limit", "0"));
    case 13:
        assert_ok(weir_stream_iterator_next(old.iterator, &stream));
        return assert_that(!stream);
    case 14:
        assert_ok(weir_arena_info(old.homed, &attributes));
        return assert_that(!attributes.has_home_stream);
    default:
        take(64 * MIB, WEIR_HOST); /* The system may give it the addresses of the pinned memory. */
    }
}

Test(resets, each_call_can_be_the_first_after_one)
{
    for (unsigned path = 0; path < ALLOCATIONS + OTHER_CALLS; path++) {
        gpu_start(NULL);
        gpu_require(GPU_RESET);
        warm_every_path();
        gpu_reset_device();
        char *foreign = gpu_take_foreign(16 * BLOCK, WEIR_DEVICE);
        gpu_fill(NULL, foreign, TOUCHED, 0);
        gpu_synchronize();
        if (path < ALLOCATIONS) {
            char *block = allocate_by(path);
            cr_assert_not(overlap(block, BLOCK, foreign, 16 * BLOCK), "path %u", path);
            gpu_fill(NULL, block, TOUCHED, 1);
            gpu_expect(NULL, block, TOUCHED, 1);
        } else {
            call_by(path - ALLOCATIONS, foreign);
        }
        uint64_t held = stat_of("device.held_bytes") + stat_of("managed.held_bytes") + stat_of("pinned.held_bytes");
        cr_assert_eq(held, path < ALLOCATIONS ? BLOCK : 0, "path %u", path);
        gpu_expect(NULL, foreign, TOUCHED, 0);
        assert_ok(weir_stream_iterator_destroy(old.iterator));
        gpu_synchronize();
        gpu_free_foreign(foreign);
        gpu_finish();
    }
}

Test(resets, telling_weir_of_one_that_it_has_noticed_takes_nothing)
{
    gpu_start(NULL);
    gpu_require(GPU_RESET);
    warm(NULL);
    gpu_reset_device();
    void *block = take(BLOCK, WEIR_DEVICE);
    assert_ok(weir_device_forget(0));
    gpu_fill(NULL, block, TOUCHED, 1);
    assert_stat("device.live_blocks", 1);
    assert_ok(weir_device_forget(0));
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

static pthread_barrier_t together;

static void *allocate_with_the_others(void *block)
{
    pthread_barrier_wait(&together);
    *(void **)block = take_on(BLOCK, WEIR_DEVICE, NULL);
    return NULL;
}

Test(resets, of_many_threads_that_meet_one_none_loses_its_block)
{
    void *blocks[4];
    pthread_t threads[COUNT_OF(blocks)];
    gpu_start(NULL);
    gpu_require(GPU_RESET);
    pthread_barrier_init(&together, NULL, COUNT_OF(threads));
    for (int round = 0; round < 5; round++) {
        warm(NULL);
        gpu_reset_device();
        for (size_t index = 0; index < COUNT_OF(threads); index++)
            threads[index] = start_thread(allocate_with_the_others, &blocks[index]);
        for (size_t index = 0; index < COUNT_OF(threads); index++)
            pthread_join(threads[index], NULL);
        assert_stat("device.live_blocks", COUNT_OF(blocks));
        for (uint32_t index = 0; index < COUNT_OF(blocks); index++)
            gpu_fill(NULL, blocks[index], TOUCHED, index);
        for (uint32_t index = 0; index < COUNT_OF(blocks); index++) {
            gpu_expect(NULL, blocks[index], TOUCHED, index);
            assert_ok(weir_free_async(blocks[index], NULL));
        }
    }
    gpu_finish();
}
