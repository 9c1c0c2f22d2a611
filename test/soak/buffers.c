/* buffers.c: whole buffers among the blocks, for what they do to the arenas. The test orders none of their accesses.
 *
 * test/backend/buffer_random_test.c checks views and masks, byte by byte. */
#include "test/soak/soak.h"

typedef struct {
    weir_buffer *handle;
    size_t bytes;
    size_t written; /* So many bytes from the start hold the value. */
    int device;
    uint32_t value;
    bool managed;
    atomic_bool busy; /* Held by the thread that works on this slot. */
} model_buffer;

static model_buffer buffers[BUFFER_SLOTS];

static weir_side any_side(worker *self)
{
    return chance(self, 20) ? WEIR_SIDE_HOST : WEIR_SIDE_DEVICE;
}

static size_t any_buffer_size(worker *self, const model_buffer *buffer)
{
    return any_size(self, buffer->managed ? WEIR_MANAGED : WEIR_PINNED);
}

static void create(worker *self, model_buffer *buffer)
{
    buffer->managed = chance(self, 10);
    buffer->bytes = any_buffer_size(self, buffer);
    buffer->written = 0;
    buffer->handle = new_buffer(buffer->bytes, buffer->managed ? WEIR_BUFFER_MANAGED : 0);
}

static void write_value(worker *self, model_buffer *buffer)
{
    void *ptr;
    void *stream = any_stream(self);
    weir_side side = any_side(self);
    if (!granted(self, weir_buffer_acquire(buffer->handle, side, WEIR_WRITE, stream, &ptr)))
        return;
    buffer->written = buffer->bytes;
    buffer->value = side == WEIR_SIDE_HOST ? write_on_host(self, ptr, buffer->bytes)
                                           : write_on_stream(self, stream, ptr, buffer->bytes);
    assert_ok(weir_buffer_release(buffer->handle, side, stream));
}

static void read_value(worker *self, const model_buffer *buffer, void *stream)
{
    void *ptr;
    weir_side side = any_side(self);
    weir_buffer *view = new_view(buffer->handle, 0, buffer->written);
    if (buffer->written > 0 && granted(self, weir_buffer_acquire(view, side, WEIR_READ, stream, &ptr))) {
        if (side == WEIR_SIDE_HOST)
            read_on_host(ptr, buffer->written, buffer->value);
        else
            read_on_stream(self, stream, ptr, buffer->written, buffer->value);
        assert_ok(weir_buffer_release(view, side, stream));
    }
    assert_ok(weir_buffer_destroy(view));
}

static void resize(worker *self, model_buffer *buffer)
{
    size_t bytes = any_buffer_size(self, buffer);
    if (!granted(self, weir_buffer_resize(buffer->handle, bytes, any_stream(self))))
        return;
    buffer->bytes = bytes;
    buffer->written = bytes < buffer->written ? bytes : buffer->written;
}

static void move_side(worker *self, const model_buffer *buffer)
{
    weir_side side = chance(self, 50) ? WEIR_SIDE_HOST : WEIR_SIDE_DEVICE;
    bool drops = !buffer->managed && chance(self, 50);
    granted(self, (drops ? weir_buffer_drop : weir_buffer_prefetch)(buffer->handle, side, any_stream(self)));
}

static void destroy(worker *self, model_buffer *buffer, void *stream)
{
    read_value(self, buffer, stream);
    assert_ok(weir_buffer_destroy(buffer->handle));
    buffer->handle = NULL;
}

bool step_buffer(worker *self)
{
    model_buffer *buffer = &buffers[random_below(&self->random, BUFFER_SLOTS)];
    if (atomic_exchange(&buffer->busy, true))
        return false;
    buffer->device = buffer->handle ? buffer->device : any_device(self);
    use_device(self, buffer->device);
    if (!buffer->handle)
        create(self, buffer);
    else if (buffer->written == 0 || chance(self, 30))
        write_value(self, buffer);
    else if (chance(self, 50))
        read_value(self, buffer, any_stream(self));
    else if (chance(self, 35))
        move_side(self, buffer);
    else if (chance(self, 50))
        resize(self, buffer);
    else
        destroy(self, buffer, any_stream(self));
    atomic_store(&buffer->busy, false);
    return true;
}

void finish_buffers(worker *self)
{
    for (model_buffer *buffer = buffers; buffer < buffers + BUFFER_SLOTS; buffer++) {
        if (!buffer->handle)
            continue;
        use_device(self, buffer->device);
        destroy(self, buffer, NULL);
    }
}
