/* Faults during a capture, which must stay valid. Each launch checks a block that weir was told the graph uses. */
#include "test/faults/program.h"

/* If the free fails, the block holds its value once the graph has been launched. */
static void capture_temporary(block *slot)
{
    void *ptr;
    if (!TRY(weir_malloc_async(&ptr, 2 * MIB, WEIR_DEVICE, unregistered)))
        return;
    *slot = (block){ptr, 2 * MIB, WEIR_DEVICE, new_value(), unregistered};
    gpu_fill(unregistered, ptr, slot->bytes, slot->value);
    slot->ptr = TRY(weir_free_async(ptr, unregistered)) ? NULL : ptr;
}

static void capture_and_replay(void)
{
    block *input = &blocks[0];
    allocate(input, 2 * MIB, WEIR_DEVICE, unregistered);
    gpu_begin_capture(unregistered);
    capture_temporary(&blocks[3]);
    capture_temporary(&blocks[4]);
    if (input->ptr && TRY(weir_record_use(input->ptr, unregistered)))
        gpu_expect(unregistered, input->ptr, input->bytes, input->value);
    gpu_graph *graph = gpu_end_capture_as_graph(unregistered);
    assert_that(graph != NULL);
    gpu_executable *executable = gpu_instantiate(graph);
    gpu_destroy_graph(graph);
    release(input, unregistered);
    allocate(&blocks[1], 2 * MIB, WEIR_DEVICE, registered);
    stall(unregistered);
    gpu_launch_executable(unregistered, executable);
    gpu_destroy_executable(executable);
    TRY(weir_trim());
    allocate(&blocks[2], 2 * MIB, WEIR_DEVICE, registered);
    gpu_synchronize();
}

Test(faults, a_graph_is_captured_replayed_and_destroyed)
{
    play_with_each_fault((episode){.conf = "device.limit=8MiB", .play = capture_and_replay, .captures = true});
}
