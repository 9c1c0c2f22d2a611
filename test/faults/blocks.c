/* blocks.c: the program's blocks. */
#include "test/faults/program.h"

block blocks[BLOCKS];
void *const no_stream = blocks;

uint32_t new_value(void)
{
    static uint32_t last;
    return ++last;
}

static void write_value(block *slot)
{
    slot->value = new_value();
    stall(slot->stream);
    gpu_fill(slot->stream, slot->ptr, slot->bytes, slot->value);
}

void adopt(block *slot, void *ptr, size_t bytes, weir_kind kind, void *stream)
{
    for (const block *other = blocks; other < blocks + BLOCKS; other++)
        assert_that(!other->ptr || !overlap(ptr, bytes, other->ptr, other->bytes));
    *slot = (block){ptr, bytes, kind, new_value(), stream == no_stream ? unregistered : stream};
    if (kind != WEIR_DEVICE)
        host_access(ptr, bytes, true);
    if (kind == WEIR_HOST)
        host_fill(ptr, PART_BYTES, slot->value);
    else
        write_value(slot);
}

static weir_status allocate_as_asked(weir_arena *arena, void **ptr, size_t bytes, weir_kind kind, void *stream)
{
    if (stream == no_stream)
        return arena ? weir_arena_malloc(arena, ptr, bytes, 0) : weir_malloc(ptr, bytes, kind);
    return arena ? weir_arena_malloc_async(arena, ptr, bytes, 4 * KIB, stream)
                 : weir_malloc_async(ptr, bytes, kind, stream);
}

void allocate_in(weir_arena *arena, block *slot, size_t bytes, weir_kind kind, void *stream)
{
    void *ptr = slot;
    if (slot->ptr)
        return;
    if (TRY(allocate_as_asked(arena, &ptr, bytes, kind, stream)))
        adopt(slot, ptr, bytes, kind, stream);
    else
        assert_that(ptr == NULL);
}

void allocate(block *slot, size_t bytes, weir_kind kind, void *stream)
{
    allocate_in(NULL, slot, bytes, kind, stream);
}

static void queue_check(const block *slot, void *stream)
{
    if (slot->kind == WEIR_HOST) {
        host_expect(slot->ptr, PART_BYTES, slot->value);
        return;
    }
    if (stream != slot->stream)
        gpu_follow(stream, slot->stream);
    stall(stream);
    gpu_expect(stream, slot->ptr, slot->bytes, slot->value);
}

void read_on(block *slot, void *stream)
{
    if (slot->ptr)
        queue_check(slot, stream);
    slot->stream = stream;
}

void use_on(block *slot, void *stream)
{
    if (!slot->ptr)
        return;
    queue_check(slot, stream);
    if (!TRY(weir_record_use(slot->ptr, stream)))
        gpu_follow(slot->stream, stream);
}

void resize(block *slot, size_t bytes, void *stream)
{
    if (!slot->ptr)
        return;
    read_on(slot, stream == no_stream ? slot->stream : stream);
    if (!TRY(stream == no_stream ? weir_resize(slot->ptr, bytes) : weir_resize_async(slot->ptr, bytes, stream)))
        return;
    bool grows = bytes > slot->bytes;
    slot->bytes = bytes;
    if (grows)
        write_value(slot);
}

void release(block *slot, void *stream)
{
    read_on(slot, stream == no_stream ? slot->stream : stream);
    if (TRY(stream == no_stream ? weir_free(slot->ptr) : weir_free_async(slot->ptr, stream)))
        slot->ptr = NULL;
}

void release_when_idle(block *slot)
{
    gpu_synchronize_stream(slot->stream);
    if (TRY(weir_free_idle(slot->ptr)))
        slot->ptr = NULL;
}

void check_and_release_blocks(void)
{
    size_t live[WEIR_PINNED + 1] = {0};
    for (const block *slot = blocks; slot < blocks + BLOCKS; slot++)
        live[slot->kind] += slot->ptr ? slot->bytes : 0;
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        assert_that(kind_stat(kind, "live_bytes") == live[kind]);
    for (block *slot = blocks; slot < blocks + BLOCKS; slot++) {
        release(slot, slot->stream);
        *slot = (block){0};
    }
}
