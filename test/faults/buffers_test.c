/* Faults in buffers. After each, every part is checked on the sides that the mask names. */
#include "test/faults/program.h"

static void copy_both_ways(void)
{
    buffer *slot = &buffers[0];
    scatter(slot, 2 * MIB, 0, registered);
    read_parts(slot, WEIR_SIDE_DEVICE, unregistered);
    write_part(slot, 0, WEIR_SIDE_DEVICE, NULL);
    if (is_usable(slot))
        TRY(weir_buffer_prefetch(slot->handle, WEIR_SIDE_HOST, unregistered));
    write_part(slot, 1, WEIR_SIDE_HOST, NULL);
    read_parts(slot, WEIR_SIDE_HOST, registered);
}

Test(faults, a_buffer_is_copied_both_ways)
{
    play_with_each_fault((episode){.conf = "", .play = copy_both_ways});
}

static void reshape(void)
{
    buffer *slot = &buffers[0];
    scatter(slot, 64 * KIB, 0, registered);
    if (!is_usable(slot))
        return;
    TRY(weir_buffer_resize(slot->handle, MIB, unregistered));
    TRY(weir_buffer_resize(slot->handle, 128 * KIB, registered));
    TRY(weir_buffer_drop(slot->handle, WEIR_SIDE_HOST, NULL));
    TRY(weir_buffer_drop(slot->handle, WEIR_SIDE_DEVICE, unregistered));
    allocate(&blocks[0], 2 * MIB, WEIR_DEVICE, registered);
}

Test(faults, a_buffer_is_resized_and_its_sides_dropped)
{
    play_with_each_fault((episode){.conf = "device.limit=2MiB", .play = reshape});
}

static void spill(void)
{
    buffer *slot = &buffers[0];
    scatter(slot, 2 * MIB, 0, registered);
    allocate(&blocks[0], 4 * MIB, WEIR_DEVICE, unregistered);
    release(&blocks[0], unregistered);
    write_part(slot, 2, WEIR_SIDE_DEVICE, NULL);
    if (is_usable(slot))
        TRY(weir_buffer_resize(slot->handle, 4 * MIB, unregistered)); /* Too large to move on the device. */
}

Test(faults, a_buffer_is_spilled)
{
    play_with_each_fault((episode){.conf = "device.limit=4MiB,device.spill=on", .play = spill});
}

static void destroy_with_work_in_flight(void)
{
    scatter(&buffers[0], 2 * MIB, WEIR_BUFFER_PAGEABLE, registered);
    write_part(&buffers[0], 1, WEIR_SIDE_DEVICE, unregistered);
    destroy(&buffers[0]);
    allocate(&blocks[0], 2 * MIB, WEIR_DEVICE, NULL);
    scatter(&buffers[1], 64 * KIB, WEIR_BUFFER_MANAGED, unregistered);
    read_parts(&buffers[1], WEIR_SIDE_DEVICE, registered);
}

Test(faults, pageable_and_managed_buffers_have_work_in_flight)
{
    play_with_each_fault((episode){.conf = "device.limit=2MiB", .play = destroy_with_work_in_flight});
}
