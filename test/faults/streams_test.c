/* Faults in the device layer. What a call says it has ordered is relied on, so an order that it lost is a race. */

#include "test/faults/program.h"

enum {
    CHILDREN = 2
};

static void *children[CHILDREN];
static weir_event *event;
static weir_stream_iterator *iterator;

static void destroy_all(void)
{
    for (void **child = children; child < children + CHILDREN; child++)
        *child = TRY(weir_stream_destroy(*child)) ? NULL : *child;
    event = TRY(weir_event_destroy(event)) ? NULL : event;
    iterator = TRY(weir_stream_iterator_destroy(iterator)) ? NULL : iterator;
}

/* Reads the block on `stream`, which weir has put after the block's own. */
static void read_unaided(const block *slot, void *stream)
{
    stall(stream);
    gpu_expect(stream, slot->ptr, slot->bytes, slot->value);
}

static void free_and_reuse(block *slot)
{
    release(slot, slot->stream);
    allocate(slot, 2 * MIB, WEIR_DEVICE, NULL);
}

static void fork_and_join(void)
{
    block *slot = &blocks[0];
    allocate(slot, 2 * MIB, WEIR_DEVICE, unregistered);
    if (!slot->ptr || !TRY(weir_stream_fork(unregistered, WEIR_STREAM_NONBLOCKING, CHILDREN, children)))
        return;
    for (size_t index = 0; index < CHILDREN; index++)
        read_unaided(slot, children[index]);
    if (!TRY(weir_stream_join(unregistered, WEIR_JOIN_DESTROY, CHILDREN, children))) {
        for (size_t index = 0; index < CHILDREN; index++)
            gpu_follow(unregistered, children[index] ? children[index] : registered);
    }
    free_and_reuse(slot);
}

Test(faults, streams_fork_and_join)
{
    play_with_each_fault((episode){.conf = "device.limit=2MiB", .play = fork_and_join, .tidy = destroy_all});
}

static void iterate(void)
{
    void *stream = registered;
    block *slot = &blocks[0];
    allocate(slot, 2 * MIB, WEIR_DEVICE, registered);
    if (!slot->ptr || !TRY(weir_stream_iterator_create(registered, 1, &iterator)))
        return;
    if (TRY(weir_stream_iterator_next(iterator, &stream)))
        read_unaided(slot, stream);
    if (!TRY(weir_stream_iterator_end(iterator, 0)))
        gpu_follow(registered, stream);
    free_and_reuse(slot);
    destroy_all();
}

Test(faults, an_iterator_spreads_a_loop)
{
    play_with_each_fault((episode){.conf = "device.limit=2MiB", .play = iterate, .tidy = destroy_all});
}

static void order_by_events(void)
{
    bool done;
    size_t free_bytes;
    block *slot = &blocks[0];
    allocate(slot, 2 * MIB, WEIR_DEVICE, registered);
    if (!slot->ptr || !TRY(weir_event_create(0, &event)) || !TRY(weir_event_record(event, registered)))
        return;
    assert_that(!TRY(weir_event_query(event, &done)) || !done);
    assert_that(!TRY(weir_stream_query(registered, &done)) || !done);
    if (TRY(weir_stream_wait_event(unregistered, event)))
        read_unaided(slot, slot->stream = unregistered);
    if (TRY(weir_stream_wait(NULL, slot->stream)))
        read_unaided(slot, slot->stream = NULL);
    if (TRY(weir_event_record(event, slot->stream)) && TRY(weir_event_synchronize(event)) &&
        TRY(weir_free_idle(slot->ptr)))
        slot->ptr = NULL;
    allocate(slot, 2 * MIB, WEIR_DEVICE, unregistered);
    TRY(weir_device_memory(1, &free_bytes, NULL));
    TRY(weir_device_check(0));
    TRY(weir_device_synchronize(0));
    destroy_all();
}

Test(faults, events_order_streams_and_the_host)
{
    play_with_each_fault((episode){.conf = "device.limit=2MiB", .play = order_by_events, .tidy = destroy_all});
}

static void copy_and_fill(void)
{
    void *zeroed;
    block *from = &blocks[0];
    block *to = &blocks[1];
    allocate(from, 2 * MIB, WEIR_DEVICE, NULL);
    allocate(to, 2 * MIB, WEIR_MANAGED, NULL);
    if (!from->ptr || !to->ptr)
        return;
    if (TRY(weir_memcpy_async(to->ptr, from->ptr, to->bytes, WEIR_COPY_AUTO, NULL)))
        to->value = from->value;
    TRY(weir_prefetch(to->ptr, to->bytes, WEIR_CPU, NULL));
    TRY(weir_advise(to->ptr, to->bytes, WEIR_ADVISE_READ_MOSTLY, 0));
    if (TRY(weir_memset_async(from->ptr, 7, from->bytes, NULL)))
        from->value = 0x07070707;
    static uint32_t seen;
    assert_that(!TRY(weir_memcpy(&seen, from->ptr, sizeof seen, WEIR_COPY_AUTO)) || seen == from->value);
    release(from, registered);
    if (TRY(weir_calloc_async(&zeroed, 1, 2 * MIB, WEIR_DEVICE, unregistered)))
        blocks[2] = (block){zeroed, 2 * MIB, WEIR_DEVICE, 0, unregistered};
}

Test(faults, memory_is_copied_and_filled)
{
    play_with_each_fault((episode){.conf = "device.limit=2MiB", .play = copy_and_fill});
}

/* Only weir knows that the block must wait for the other device's copy. */
static void copy_on_other_device(void)
{
    static void *target;
    block *slot = &blocks[0];
    target = target ? target : gpu_take_foreign(2 * MIB, WEIR_PINNED);
    allocate(slot, 2 * MIB, WEIR_DEVICE, registered);
    if (!slot->ptr)
        return;
    gpu_follow(on_other_device, registered);
    gpu_use_device(1);
    stall(on_other_device);
    gpu_use_device(0);
    TRY(weir_memcpy_async(target, slot->ptr, slot->bytes, WEIR_COPY_AUTO, on_other_device));
    free_and_reuse(slot);
}

Test(faults, another_device_copies_from_a_block)
{
    play_with_each_fault((episode){.conf = "device.limit=2MiB", .play = copy_on_other_device});
}
