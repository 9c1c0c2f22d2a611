/* buffers.c: the program's buffers. */
#include "test/faults/program.h"

buffer buffers[BUFFERS];

bool is_usable(const buffer *slot)
{
    return slot->handle && !slot->unreleased.view;
}

static void end_access(buffer *slot, weir_buffer *view, weir_side side, void *stream)
{
    slot->unreleased.view = TRY(weir_buffer_release(view, side, stream)) ? NULL : view;
    slot->unreleased.side = side;
    slot->unreleased.stream = stream;
}

void write_part(buffer *slot, size_t part, weir_side side, void *stream)
{
    void *ptr;
    weir_buffer **view = &slot->views[part];
    if (!is_usable(slot) || (!*view && !TRY(weir_buffer_view(slot->handle, part * PART_BYTES, PART_BYTES, view))) ||
        !TRY(weir_buffer_acquire(*view, side, WEIR_WRITE, stream, &ptr)))
        return;
    slot->values[part] = new_value();
    if (side == WEIR_SIDE_HOST) {
        host_fill(ptr, PART_BYTES, slot->values[part]);
    } else {
        stall(stream);
        gpu_fill(stream, ptr, PART_BYTES, slot->values[part]);
    }
    end_access(slot, *view, side, stream);
}

void scatter(buffer *slot, size_t bytes, unsigned flags, void *stream)
{
    if (slot->handle || !TRY(weir_buffer_create(bytes, flags, &slot->handle)))
        return;
    for (size_t part = 0; part < PARTS; part++)
        write_part(slot, part, (weir_side)(part % 2), stream);
}

/* `view` is of `count` parts. */
static void read_through(buffer *slot, weir_buffer *view, size_t first, size_t count, weir_side side, void *stream)
{
    char *ptr;
    if (!TRY(weir_buffer_acquire(view, side, WEIR_READ, stream, (void **)&ptr)))
        return;
    stall(stream);
    for (size_t part = first; part < first + count; part++, ptr += PART_BYTES) {
        if (side == WEIR_SIDE_HOST)
            host_expect(ptr, PART_BYTES, slot->values[part]);
        else
            gpu_expect(stream, ptr, PART_BYTES, slot->values[part]);
    }
    end_access(slot, view, side, stream);
}

static void destroy_view(weir_buffer **view)
{
    assert_that(TRY(weir_buffer_destroy(*view)));
    *view = NULL;
}

/* In one access, so that a fault can come between the copies. */
void read_parts(buffer *slot, weir_side side, void *stream)
{
    weir_buffer *view;
    size_t count = 0;
    while (count < PARTS && slot->values[count] != 0)
        count++;
    if (!is_usable(slot) || !TRY(weir_buffer_view(slot->handle, 0, count * PART_BYTES, &view)))
        return;
    read_through(slot, view, 0, count, side, stream);
    if (!slot->unreleased.view)
        destroy_view(&view);
}

void destroy(buffer *slot)
{
    if (!is_usable(slot))
        return;
    for (size_t part = 0; part < PARTS; part++)
        destroy_view(&slot->views[part]);
    destroy_view(&slot->handle);
    *slot = (buffer){0};
}

static uint64_t copies(void)
{
    return stat_of("buffers.copies_to_host") + stat_of("buffers.copies_to_device");
}

/* Whatever failed, the part is where the mask says it is: reading it there copies nothing. */
static void check_part(buffer *slot, size_t part)
{
    weir_offload_mask mask;
    uint64_t before = copies();
    assert_ok(weir_buffer_mask(slot->views[part], &mask));
    assert_that(mask <= WEIR_OFFLOAD_BOTH && (mask != WEIR_OFFLOAD_UNALLOCATED) == (slot->values[part] != 0));
    if (mask & WEIR_OFFLOAD_GPU)
        read_through(slot, slot->views[part], part, 1, WEIR_SIDE_DEVICE, registered);
    if (mask & WEIR_OFFLOAD_CPU)
        read_through(slot, slot->views[part], part, 1, WEIR_SIDE_HOST, registered);
    assert_that(copies() == before);
}

static void end_unreleased_access(buffer *slot)
{
    weir_buffer *view = slot->unreleased.view;
    end_access(slot, view, slot->unreleased.side, slot->unreleased.stream);
    for (size_t part = 0; part < PARTS; part++)
        view = view == slot->views[part] ? NULL : view;
    destroy_view(&view);
}

void check_and_destroy_buffers(void)
{
    for (buffer *slot = buffers; slot < buffers + BUFFERS; slot++) {
        if (slot->unreleased.view)
            end_unreleased_access(slot);
        for (size_t part = 0; part < PARTS; part++) {
            if (slot->views[part])
                check_part(slot, part);
        }
        destroy(slot);
    }
    assert_stat("buffers.live", 0);
}
