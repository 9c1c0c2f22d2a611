/* Seeded acquires, views, resizes, drops and spills on lagging streams, compared byte for byte with plain arrays.
 *
 * Device reads are copied out in stream order and compared later, so that the test itself adds no synchronisation.
 * The model also knows where each byte should be valid, and so what the masks and the counts of copied bytes must be.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/support/gpu.h"

enum {
    BUFFERS = 8,
    VIEWS = 5,
    STREAMS = 5,
    MAX_BYTES = 200 << 10,
    LOG_BYTES = 4 << 20,
    ON_HOST = 1 << WEIR_SIDE_HOST,
    ON_DEVICE = 1 << WEIR_SIDE_DEVICE
};

typedef struct {
    weir_buffer *handle;
    size_t offset;
    size_t bytes;
} model_view;

typedef struct {
    model_view views[VIEWS]; /* The first is the buffer itself. */
    bool managed;
    unsigned char data[MAX_BYTES];
    unsigned char valid[MAX_BYTES];
} model_buffer;

typedef struct {
    uint64_t random;
    model_buffer buffers[BUFFERS];
    void *streams[STREAMS];
    unsigned char *log; /* Pinned. */
    unsigned char expected_log[LOG_BYTES];
    size_t logged;
    uint64_t bytes_to[2];
    bool exact; /* No spill moves bytes behind the model's back. */
    uint64_t steps;
    uint64_t reads;
} tester;

static size_t below(tester *self, size_t bound)
{
    return random_below(&self->random, bound);
}

static void require(bool truth, const char *what)
{
    if (!truth) {
        fprintf(stderr, "%s\n", what);
        abort();
    }
}

static void *lagging_stream(tester *self)
{
    void *stream = self->streams[below(self, STREAMS)];
    if (below(self, 3) == 0)
        gpu_delay(stream, (uint32_t)below(self, 200));
    return stream;
}

static void compare_log(tester *self)
{
    gpu_synchronize();
    require(memcmp(self->log, self->expected_log, self->logged) == 0, "a device read gave the wrong bytes");
    self->logged = 0;
}

static void move_in_model(tester *self, model_buffer *buffer, const model_view *view, weir_side side)
{
    for (unsigned char *valid = buffer->valid + view->offset; valid < buffer->valid + view->offset + view->bytes;
         valid++) {
        if (*valid && !(*valid & (1 << side))) {
            *valid = (unsigned char)(buffer->managed ? 1 << side : ON_HOST | ON_DEVICE);
            self->bytes_to[side] += !buffer->managed;
        }
    }
}

static void read_bytes(tester *self, const unsigned char *ptr, const unsigned char *expected, size_t bytes,
                       weir_side side, void *stream)
{
    self->reads++;
    if (side == WEIR_SIDE_HOST) {
        host_access(ptr, bytes, false);
        require(memcmp(ptr, expected, bytes) == 0, "a host read gave the wrong bytes");
        return;
    }
    assert_ok(weir_memcpy_async(self->log + self->logged, ptr, bytes, WEIR_COPY_DEVICE_TO_HOST, stream));
    memcpy(self->expected_log + self->logged, expected, bytes);
    self->logged += bytes;
}

static void write_bytes(tester *self, unsigned char *ptr, unsigned char *data, size_t bytes, weir_side side,
                        void *stream)
{
    int value = (int)below(self, 256);
    memset(data, value, bytes);
    if (side == WEIR_SIDE_DEVICE) {
        assert_ok(weir_memset_async(ptr, value, bytes, stream));
        return;
    }
    for (size_t index = 0; index < bytes; index += 61)
        data[index] = (unsigned char)index;
    host_access(ptr, bytes, true);
    memcpy(ptr, data, bytes);
}

static void access_view(tester *self, model_buffer *buffer, const model_view *view)
{
    weir_side side = below(self, 3) ? WEIR_SIDE_DEVICE : WEIR_SIDE_HOST;
    weir_access access = (weir_access)(1 + below(self, 3));
    void *stream = lagging_stream(self);
    void *ptr;
    if ((access & WEIR_READ) && memchr(buffer->valid + view->offset, 0, view->bytes)) {
        assert_fails(weir_buffer_acquire(view->handle, side, access, stream, &ptr), WEIR_ERR_STATE, "never written");
        access = WEIR_WRITE;
    }
    ptr = acquire(view->handle, side, access, stream);
    if (access & WEIR_READ) {
        move_in_model(self, buffer, view, side);
        read_bytes(self, ptr, buffer->data + view->offset, view->bytes, side, stream);
    }
    if (access & WEIR_WRITE) {
        size_t skipped = access == WEIR_WRITE ? 0 : below(self, view->bytes);
        memset(buffer->valid + view->offset, 1 << side, view->bytes);
        write_bytes(self, (unsigned char *)ptr + skipped, buffer->data + view->offset + skipped, view->bytes - skipped,
                    side, stream);
    }
    assert_ok(weir_buffer_release(view->handle, side, stream));
}

static void drop_view(model_view *view)
{
    assert_ok(weir_buffer_destroy(view->handle));
    view->handle = NULL;
}

static void replace_view(tester *self, model_buffer *buffer, model_view parent)
{
    model_view *view = &buffer->views[1 + below(self, VIEWS - 1)];
    size_t offset = below(self, parent.bytes);
    size_t bytes = 1 + below(self, below(self, 2) ? parent.bytes - offset : (parent.bytes - offset + 31) / 32);
    weir_buffer *handle = new_view(parent.handle, offset, bytes);
    drop_view(view);
    *view = (model_view){handle, parent.offset + offset, bytes};
}

static void resize(tester *self, model_buffer *buffer)
{
    size_t bytes = 1 + below(self, MAX_BYTES);
    for (model_view *view = buffer->views + 1; view < buffer->views + VIEWS; view++) {
        if (view->offset + view->bytes > bytes)
            drop_view(view);
    }
    assert_ok(weir_buffer_resize(buffer->views[0].handle, bytes, lagging_stream(self)));
    memset(buffer->valid + bytes, 0, MAX_BYTES - bytes);
    buffer->views[0].bytes = bytes;
}

static void drop_side(tester *self, model_buffer *buffer, weir_side side)
{
    assert_ok(weir_buffer_drop(buffer->views[0].handle, side, lagging_stream(self)));
    move_in_model(self, buffer, &buffer->views[0], (weir_side)!side);
    for (size_t index = 0; index < buffer->views[0].bytes; index++)
        buffer->valid[index] &= (unsigned char)~(1 << side);
}

static void renew(tester *self, model_buffer *buffer)
{
    static const unsigned flags[] = {0, 0, 0, WEIR_BUFFER_PAGEABLE, WEIR_BUFFER_MANAGED};
    for (model_view *view = buffer->views; view < buffer->views + VIEWS; view++)
        drop_view(view);
    unsigned chosen = flags[below(self, COUNT_OF(flags))];
    size_t bytes = 1 + below(self, MAX_BYTES);
    buffer->views[0] = (model_view){new_buffer(bytes, chosen), 0, bytes};
    buffer->managed = chosen == WEIR_BUFFER_MANAGED;
    memset(buffer->valid, 0, MAX_BYTES);
}

static void compare_mask_and_counts(const tester *self, const model_buffer *buffer, const model_view *view)
{
    unsigned everywhere = ON_HOST | ON_DEVICE;
    unsigned anywhere = 0;
    for (size_t index = view->offset; index < view->offset + view->bytes; index++) {
        everywhere &= buffer->valid[index];
        anywhere |= buffer->valid[index];
    }
    assert_mask(view->handle, everywhere || !anywhere ? (weir_offload_mask)everywhere : WEIR_OFFLOAD_PARTIAL);
    assert_stat("buffers.bytes_to_host", self->bytes_to[WEIR_SIDE_HOST]);
    assert_stat("buffers.bytes_to_device", self->bytes_to[WEIR_SIDE_DEVICE]);
}

static void step(tester *self)
{
    model_buffer *buffer = &self->buffers[below(self, BUFFERS)];
    model_view *view = &buffer->views[below(self, VIEWS)];
    weir_side side = (weir_side)below(self, 2);
    size_t roll = below(self, 100);
    view = view->handle ? view : &buffer->views[0];
    if (!view->handle || roll < 1) {
        renew(self, buffer);
    } else if (roll < 4) {
        resize(self, buffer);
    } else if (roll < 6 && !buffer->managed) {
        drop_side(self, buffer, side);
    } else if (roll < 20) {
        replace_view(self, buffer, *view);
    } else if (roll < 27) {
        assert_ok(weir_buffer_prefetch(view->handle, side, lagging_stream(self)));
        move_in_model(self, buffer, view, side);
    } else {
        access_view(self, buffer, view);
    }
    if (self->exact && view->handle)
        compare_mask_and_counts(self, buffer, view);
}

static void *work(void *argument)
{
    tester *self = argument;
    gpu_use_device(0);
    void *streams[STREAMS] = {NULL, gpu_registered_stream(), gpu_registered_stream(), gpu_stream(),
                              gpu_thread_stream()};
    memcpy(self->streams, streams, sizeof streams);
    self->log = take(LOG_BYTES, WEIR_PINNED);
    for (uint64_t count = 0; count < self->steps; count++) {
        step(self);
        if (self->logged > LOG_BYTES - MAX_BYTES)
            compare_log(self);
    }
    compare_log(self);
    for (size_t index = 0; index < (size_t)BUFFERS * VIEWS; index++)
        drop_view(&self->buffers[index / VIEWS].views[index % VIEWS]);
    assert_ok(weir_free(self->log));
    return NULL;
}

static void run(const char *conf, size_t thread_count, uint64_t seed)
{
    static tester testers[2];
    pthread_t threads[COUNT_OF(testers)];
    fprintf(stderr, "options '%s', WEIR_TEST_SEED=%" PRIu64 "\n", conf, test_setting("WEIR_TEST_SEED", 0));
    gpu_start(conf);
    for (size_t index = 0; index < thread_count; index++) {
        testers[index].random = 100 * test_setting("WEIR_TEST_SEED", 0) + 10 * seed + index;
        testers[index].steps = test_setting("WEIR_TEST_STEPS", 2500);
        testers[index].exact = conf[0] == '\0';
        threads[index] = start_thread(work, &testers[index]);
    }
    for (size_t index = 0; index < thread_count; index++)
        pthread_join(threads[index], NULL);
    cr_assert_gt(testers[0].reads, testers[0].steps / 5);
    cr_assert_eq(stat_of("buffers.spills") == 0, testers[0].exact);
    assert_stat("buffers.live", 0);
    assert_ok(weir_trim());
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        cr_assert_eq(kind_stat(kind, "held_bytes"), 0);
    gpu_finish();
}

Test(buffer_random, with_exact_masks_and_copies)
{
    run("", 1, 1);
}

Test(buffer_random, spilling)
{
    run("device.limit=448KiB,device.spill=on", 1, 2);
}

Test(buffer_random, two_threads_spilling_each_others_buffers)
{
    run("device.limit=1100KiB,device.segment_step=64KiB,device.spill=on", 2, 3);
}
