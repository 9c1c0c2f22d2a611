/* streams.c: the streams that all threads share for a round, and those that one thread keeps replacing. */
#include "test/soak/soak.h"

enum {
    SHARED_STREAMS = MADE_BY_WEIR + 2 /* One of each origin, and last the default stream. */
};

static soak_stream shared[MAX_DEVICES][SHARED_STREAMS];

static size_t own_stream_count(void)
{
    return this_round.plan->crowded ? CROWDED_OWN_STREAMS : OWN_STREAMS;
}

soak_stream open_stream(stream_origin origin)
{
    void *handle;
    if (origin == MADE_BY_WEIR)
        assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, WEIR_CURRENT_DEVICE, &handle));
    else
        handle = origin == REGISTERED ? gpu_registered_stream() : gpu_stream();
    return (soak_stream){handle, origin};
}

void close_stream(soak_stream stream)
{
    if (stream.origin == REGISTERED)
        assert_ok(weir_stream_unregister(stream.handle));
    if (stream.origin == MADE_BY_WEIR)
        assert_ok(weir_stream_destroy(stream.handle));
    else
        gpu_destroy_stream(stream.handle);
}

soak_stream open_any_stream(worker *self)
{
    return open_stream(chance(self, 50) ? UNREGISTERED : chance(self, 70) ? REGISTERED : MADE_BY_WEIR);
}

void open_shared_streams(worker *self)
{
    for (stream_origin origin = UNREGISTERED; origin <= MADE_BY_WEIR; origin++)
        shared[self->device][origin] = open_stream(origin);
}

void close_shared_streams(worker *self)
{
    for (stream_origin origin = UNREGISTERED; origin <= MADE_BY_WEIR; origin++)
        close_stream(shared[self->device][origin]);
}

void open_own_streams(worker *self)
{
    for (size_t index = 0; index < own_stream_count(); index++)
        self->own[self->device][index] = open_any_stream(self);
}

void close_own_streams(worker *self)
{
    for (size_t index = 0; index < own_stream_count(); index++)
        close_stream(self->own[self->device][index]);
}

soak_stream *own_stream(worker *self)
{
    return &self->own[self->device][random_below(&self->random, own_stream_count())];
}

void replace_a_stream(worker *self)
{
    soak_stream *stream = own_stream(self);
    if (stream->origin == MADE_BY_WEIR || chance(self, 50)) {
        close_stream(*stream);
        *stream = open_any_stream(self);
    } else {
        assert_ok((stream->origin == REGISTERED ? weir_stream_unregister : weir_stream_register)(stream->handle));
        stream->origin = stream->origin == REGISTERED ? UNREGISTERED : REGISTERED;
    }
}

void *any_shared_stream(worker *self)
{
    return shared[self->device][random_below(&self->random, SHARED_STREAMS)].handle;
}

void *any_named_stream(worker *self)
{
    return chance(self, 50) ? own_stream(self)->handle
                            : shared[self->device][random_below(&self->random, SHARED_STREAMS - 1)].handle;
}

void *any_stream(worker *self)
{
    static _Thread_local struct {
        bool known;
        void *handle;
    } per_thread;
    if (!per_thread.known)
        per_thread.handle = gpu_thread_stream();
    per_thread.known = true;
    return chance(self, 82) ? any_named_stream(self) : chance(self, 60) ? NULL : per_thread.handle;
}

void *shared_stream_after(worker *self, void *stream)
{
    for (size_t index = 0; index < SHARED_STREAMS; index++) {
        if (shared[self->device][index].handle == stream)
            return stream;
    }
    void *follower = any_shared_stream(self);
    gpu_follow(follower, stream);
    return follower;
}
