/* growth=vmm: pages move only when they are idle and their work is done, and live data stays where it is. */
#include <stdio.h>

#include "test/support/gpu.h"

#define BLOCK (32 * MIB)

static void start(const char *more)
{
    char conf[128];
    snprintf(conf, sizeof conf, "device.growth=vmm%s", more);
    gpu_start(conf);
    if (gpu_memtype() != WEIR_MEMTYPE_CUDA) {
        gpu_finish();
        cr_skip_test("only the cuda backend maps pages");
    }
}

/* Leaves `count` idle blocks with stalled work on them, each between two that stay live and hold their number. */
static gpu_gate *leave_gaps(void *stream, void *kept[], uint32_t count)
{
    void *freed[8];
    for (uint32_t index = 0; index < count; index++) {
        freed[index] = take_on(BLOCK, WEIR_DEVICE, stream);
        kept[index] = take_on(BLOCK, WEIR_DEVICE, stream);
        gpu_fill(stream, freed[index], BLOCK, 100 + index);
        gpu_fill(stream, kept[index], BLOCK, index);
    }
    gpu_gate *gate = gpu_stall(stream);
    for (uint32_t index = 0; index < count; index++) {
        gpu_expect(stream, freed[index], BLOCK, 100 + index);
        assert_ok(weir_free_async(freed[index], stream));
    }
    return gate;
}

static void move_pages(void *(*new_stream)(void), bool same_stream)
{
    void *kept[3];
    start(",device.limit=192MiB");
    void *stream = new_stream();
    void *taker = same_stream ? stream : new_stream();
    leave_gaps(stream, kept, COUNT_OF(kept));
    void *large = take_on(3 * BLOCK, WEIR_DEVICE, taker);
    gpu_fill(taker, large, 3 * BLOCK, 7);
    gpu_expect(taker, large, 3 * BLOCK, 7);
    for (uint32_t index = 0; index < COUNT_OF(kept); index++)
        gpu_expect(stream, kept[index], BLOCK, index);
    assert_stat("device.moved_bytes", 3 * BLOCK);
    assert_stat("device.peak_held_bytes", 6 * BLOCK);
    assert_stat("device.driver_frees", 0);
    gpu_finish();
}

Test(vmm, pages_move_after_the_work_of_their_registered_stream)
{
    move_pages(gpu_registered_stream, true);
}

Test(vmm, pages_move_after_the_work_of_their_unregistered_stream)
{
    move_pages(gpu_stream, true);
}

Test(vmm, pages_move_after_the_work_of_another_stream)
{
    move_pages(gpu_stream, false);
}

Test(vmm, a_window_keeps_the_dependency_of_the_idle_block_in_it)
{
    start(",device.pending_limit=0");
    void *a = gpu_registered_stream();
    void *b = gpu_stream();
    void *first = take_on(4 * MIB, WEIR_DEVICE, a);
    gpu_stall(a);
    gpu_fill(a, first, 4 * MIB, 1);
    assert_ok(weir_free_async(first, a));
    void *small = take_on(MIB, WEIR_DEVICE, a);
    char *grown = take_on(8 * MIB, WEIR_DEVICE, a);
    cr_assert(small == first && grown == (char *)first + MIB);
    assert_stat("device.held_bytes", 10 * MIB);
    assert_ok(weir_free_idle(grown));
    gpu_fill(b, take_on(8 * MIB, WEIR_DEVICE, b), 8 * MIB, 2);
    gpu_finish();
}

Test(vmm, nonblocking_grows_rather_than_wait_to_move)
{
    void *kept[2];
    start(",nonblocking=true");
    void *stream = gpu_registered_stream();
    gpu_gate *gate = leave_gaps(stream, kept, COUNT_OF(kept));
    take_on(2 * BLOCK, WEIR_DEVICE, stream);
    cr_assert_not(gpu_host_waited_for(gate));
    assert_stat("device.moved_bytes", 0);
    gpu_open(gate);
    gpu_synchronize();
    take_on(2 * BLOCK, WEIR_DEVICE, stream);
    cr_assert_gt(stat_of("device.moved_bytes"), BLOCK);
    gpu_finish();
}

Test(vmm, a_trim_returns_the_pages_between_live_blocks)
{
    void *kept[3];
    start("");
    void *stream = gpu_stream();
    take_on(256, WEIR_DEVICE, stream);
    leave_gaps(stream, kept, COUNT_OF(kept));
    /* Each gap shares a page with the block on either side. */
    assert_stat("device.cached_bytes", 3 * (BLOCK - 2 * MIB));
    assert_ok(weir_trim());
    assert_stat("device.cached_bytes", 0);
    assert_stat("device.held_bytes", 3 * (BLOCK + 2 * MIB) + 2 * MIB);
    cr_assert_eq(stat_of("device.held_bytes"),
                 stat_of("device.live_bytes") + stat_of("device.rounding_bytes") + stat_of("device.fragmented_bytes"));
    for (uint32_t index = 0; index < COUNT_OF(kept); index++)
        gpu_expect(stream, kept[index], BLOCK, index);
    gpu_finish();
}

Test(vmm, cache_limit_gives_pages_back_only_after_their_work)
{
    start(",device.cache_limit=8MiB");
    void *stream = gpu_registered_stream();
    void *block = take_on(BLOCK, WEIR_DEVICE, stream);
    gpu_stall(stream);
    gpu_fill(stream, block, BLOCK, 1);
    assert_ok(weir_free_async(block, stream));
    assert_stat("device.held_bytes", 8 * MIB);
    gpu_finish();
}

Test(vmm, queries_and_copies_span_pages)
{
    const char text[] = "across two pages";
    char back[sizeof text];
    start("");
    char *block = take(5 * MIB, WEIR_DEVICE);
    weir_pointer_attributes last = info_of(block + 5 * MIB - 1);
    cr_assert(last.kind == WEIR_DEVICE && last.owner && (char *)last.base + last.offset == block + 5 * MIB - 1);
    assert_ok(weir_memcpy(block + 2 * MIB - 4, text, sizeof text, WEIR_COPY_AUTO));
    assert_ok(weir_memcpy(back, block + 2 * MIB - 4, sizeof text, WEIR_COPY_AUTO));
    cr_assert_str_eq(back, text);
    gpu_finish();
}

Test(vmm, a_reset_leaks_no_pages)
{
    size_t before;
    size_t after;
    start("");
    gpu_require(GPU_RESET);
    take(GIB, WEIR_DEVICE);
    gpu_reset_device();
    assert_ok(weir_device_forget(0));
    assert_stat("device.held_bytes", 0);
    assert_ok(weir_device_memory(0, &after, &before));
    cr_assert_gt(after + GIB, before);
    gpu_fill(NULL, take(BLOCK, WEIR_DEVICE), BLOCK, 1);
    gpu_finish();
}

Test(vmm, a_backend_without_it_says_so)
{
    void *ptr;
    gpu_start("device.growth=vmm");
    weir_status expected = gpu_memtype() == WEIR_MEMTYPE_CUDA ? WEIR_OK : WEIR_ERR_UNSUPPORTED;
    assert_fails(weir_malloc(&ptr, MIB, WEIR_DEVICE), expected, expected == WEIR_OK ? "" : "set growth=segments");
    gpu_finish();
}
