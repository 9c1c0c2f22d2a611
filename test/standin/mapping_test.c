/* growth=vmm against a device of a known size. */
#include <semaphore.h>
#include <unistd.h>

#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

static void start_on_device_of(size_t capacity, const char *conf)
{
    fake_gpu.capacity = capacity;
    gpu_start(conf);
}

static void finish_with_nothing_left(void)
{
    gpu_finish();
    cr_assert_eq(fake_range_count(), 0);
}

Test(mapping, s07_long_lived_blocks_strand_no_pages)
{
    start_on_device_of(8 * GIB, "device.growth=vmm");
    for (int round = 0; round < 24; round++) {
        assert_ok(weir_free_async(take_on(530 * MIB, WEIR_DEVICE, NULL), NULL));
        take_on(270 * MIB, WEIR_DEVICE, NULL);
    }
    assert_stat("device.peak_held_bytes", (23 * 270 + 530) * MIB);
    finish_with_nothing_left();
}

Test(mapping, a_full_device_moves_pages_and_fails_cleanly)
{
    void *blocks[16];
    void *ptr;
    start_on_device_of(256 * MIB, "device.growth=vmm");
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        blocks[index] = take(16 * MIB, WEIR_DEVICE);
    for (size_t index = 0; index < COUNT_OF(blocks); index += 2)
        assert_ok(weir_free(blocks[index]));
    take(128 * MIB, WEIR_DEVICE);
    assert_stat("device.driver_frees", 0);
    assert_fails(weir_malloc(&ptr, 1, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "make room on the device");
    assert_fails(weir_malloc(&ptr, 64 * GIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "held 256 MiB");
    cr_assert_eq(fake_range_count(), 1);
    finish_with_nothing_left();
}

Test(mapping, an_aligned_request_may_fill_the_limit)
{
    weir_arena *arena;
    void *ptr;
    start_on_device_of(GIB, "device.growth=vmm,device.limit=64MiB");
    assert_ok(weir_arena_default(WEIR_DEVICE, 0, &arena));
    assert_ok(weir_arena_malloc(arena, &ptr, 64 * MIB, 4 * KIB));
    finish_with_nothing_left();
}

static sem_t unmapping;

static void dawdle(void)
{
    sem_post(&unmapping);
    usleep(50000);
}

static void *trim(void *unused)
{
    assert_ok(weir_trim());
    return unused;
}

Test(mapping, an_arena_can_be_destroyed_during_another_threads_trim)
{
    weir_arena *arena;
    void *ptr;
    start_on_device_of(GIB, NULL);
    assert_ok(weir_arena_create("paged", WEIR_DEVICE, 0, "growth=vmm", 0, NULL, &arena));
    assert_ok(weir_arena_malloc(arena, &ptr, 8 * MIB, 0));
    assert_ok(weir_free_idle(ptr));
    sem_init(&unmapping, 0, 0);
    fake_set_hook("cuMemUnmap", dawdle);
    pthread_t trimmer = start_thread(trim, NULL);
    sem_wait(&unmapping);
    assert_ok(weir_arena_destroy(arena));
    pthread_join(trimmer, NULL);
    finish_with_nothing_left();
}

Test(mapping, a_range_that_runs_out_is_joined_by_another)
{
    start_on_device_of(GIB, "device.growth=vmm,device.limit=64MiB");
    void *first = take(48 * MIB, WEIR_DEVICE);
    void *kept = take(2 * MIB, WEIR_DEVICE);
    gpu_fill(NULL, kept, 2 * MIB, 1);
    assert_ok(weir_free(first));
    assert_ok(weir_option_set("device.limit", "202MiB"));
    gpu_fill(NULL, take(200 * MIB, WEIR_DEVICE), 200 * MIB, 2);
    cr_assert_eq(fake_range_count(), 2);
    assert_stat("device.moved_bytes", 48 * MIB);
    gpu_expect(NULL, kept, 2 * MIB, 1);
    finish_with_nothing_left();
}

enum {
    MOST_PAGES = 1 << 14
};

/* What a cache of registrations would remember: the driver's id for the page at each address that it has seen. */
static struct {
    uintptr_t address;
    unsigned long long id;
} seen[MOST_PAGES];

static void assert_no_address_has_a_new_page(const char *block, size_t bytes)
{
    for (uintptr_t address = (uintptr_t)block & -(2 * MIB); address < (uintptr_t)block + bytes; address += 2 * MIB) {
        unsigned long long id = 0;
        CUpointer_attribute name = CU_POINTER_ATTRIBUTE_BUFFER_ID;
        assert_cuda(cu.cuPointerGetAttributes(1, &name, (void *[]){&id}, address));
        size_t slot = address / (2 * MIB) % MOST_PAGES;
        while (seen[slot].address && seen[slot].address != address)
            slot = (slot + 1) % MOST_PAGES;
        assert_that(id != 0 && (!seen[slot].address || seen[slot].id == id));
        seen[slot].address = address;
        seen[slot].id = id;
    }
}

Test(mapping, an_address_never_gets_a_second_page)
{
    void *blocks[8] = {0};
    uint64_t state = 1;
    start_on_device_of(GIB, "device.growth=vmm,device.limit=160MiB");
    for (int round = 0; round < 1000; round++) {
        void **block = &blocks[random_below(&state, COUNT_OF(blocks))];
        size_t bytes = 1 + random_below(&state, 16 * MIB);
        assert_ok(weir_free_async(*block, NULL));
        if (round % 50 == 0)
            assert_ok(weir_trim());
        *block = take_on(bytes, WEIR_DEVICE, NULL);
        assert_no_address_has_a_new_page(*block, bytes);
    }
    cr_assert(stat_of("device.moved_bytes") > 160 * MIB && fake_range_count() > 1);
    finish_with_nothing_left();
}

Test(mapping, with_no_addresses_left_only_a_range_with_no_page_is_used_again)
{
    void *ptr;
    start_on_device_of(GIB, "device.growth=vmm,device.limit=64MiB");
    void *first = take(2 * MIB, WEIR_DEVICE);
    fake_fail("cuMemAddressReserve", 1, UINT32_MAX, CUDA_ERROR_OUT_OF_MEMORY);
    for (int round = 0; round < 2; round++) {
        assert_ok(weir_free(take(60 * MIB, WEIR_DEVICE)));
        assert_ok(weir_trim());
    }
    assert_fails(weir_malloc(&ptr, 60 * MIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "");
    assert_ok(weir_free(first));
    assert_ok(weir_trim());
    cr_assert_eq(take(60 * MIB, WEIR_DEVICE), first);
    finish_with_nothing_left();
}

Test(mapping, a_long_run_does_not_take_addresses_without_end)
{
    assert_ok(weir_init("backend=host,emulate.capacity=64GiB,device.growth=vmm"));
    void *first = take(63 * GIB, WEIR_DEVICE);
    void *block = first;
    for (int round = 0; round < 4; round++) {
        assert_ok(weir_free(block));
        assert_ok(weir_trim());
        block = take(63 * GIB, WEIR_DEVICE);
        cr_assert_eq(block == first, round == 3);
    }
    assert_ok(weir_shutdown());
}

Test(mapping, the_other_options_of_an_arena_hold)
{
    weir_arena *arena;
    void *ptr;
    size_t released;
    start_on_device_of(GIB, NULL);
    assert_ok(weir_arena_create("paged", WEIR_DEVICE, 0, "growth=vmm,initial=10MiB,segment_step=16MiB,headroom=900MiB",
                                0, NULL, &arena));
    assert_ok(weir_arena_malloc(arena, &ptr, 8 * MIB, 0));
    assert_stat("arena.paged.held_bytes", 10 * MIB);
    assert_ok(weir_free_idle(ptr));
    assert_ok(weir_arena_malloc(arena, &ptr, 11 * MIB, 8 * MIB));
    cr_assert_eq((uintptr_t)ptr % (8 * MIB), 0);
    assert_stat("arena.paged.held_bytes", 32 * MIB);
    assert_ok(weir_free(ptr));
    assert_ok(weir_arena_trim(arena, 20 * MIB, &released));
    cr_assert_eq(released, 12 * MIB);
    assert_fails(weir_arena_malloc(arena, &ptr, 126 * MIB, 0), WEIR_ERR_NO_MEMORY, "headroom");
    assert_ok(weir_arena_malloc(arena, &ptr, 124 * MIB, 0));
    assert_ok(weir_free(ptr));
    assert_ok(weir_arena_destroy(arena));
    cr_assert_eq(fake_range_count(), 0);
    finish_with_nothing_left();
}

Test(mapping, release_off_moves_no_page)
{
    start_on_device_of(GIB, "device.growth=vmm,device.release=off");
    void *gap = take(64 * MIB, WEIR_DEVICE);
    take(2 * MIB, WEIR_DEVICE);
    assert_ok(weir_free_idle(gap));
    take(128 * MIB, WEIR_DEVICE);
    assert_ok(weir_trim());
    cr_assert_eq(fake_call_count("cuMemUnmap"), 0);
    finish_with_nothing_left();
}

Test(mapping, peers_can_use_the_pages)
{
    fake_gpu.devices = 2;
    start_on_device_of(GIB, "device.growth=vmm,device.peer_access=on");
    void *block = take(4 * MIB, WEIR_DEVICE);
    gpu_use_device(1);
    gpu_fill(NULL, block, 4 * MIB, 3);
    gpu_expect(NULL, block, 4 * MIB, 3);
    finish_with_nothing_left();
}
