/* graphs.c: each thread captures a graph whose blocks it frees at once, replays it for a while, and destroys it.
 *
 * Every launch reads and writes those blocks, so one that weir gave to anyone else meanwhile is a race. */
#include <unistd.h>

#include "test/soak/soak.h"

enum {
    TEMPORARIES = 4,
    CAPTURED_STEPS = 14,
    MOST_BRANCHES = 4
};

typedef struct {
    void *ptr;
    size_t bytes;
    uint32_t value;
    void *stream;
} graph_block;

static void allocate(worker *self, graph_block *block, void *stream)
{
    weir_kind kind = chance(self, 85) ? WEIR_DEVICE : WEIR_PINNED;
    *block = (graph_block){.bytes = any_size(self, WEIR_PINNED), .stream = stream};
    if (!granted(self, weir_malloc_async(&block->ptr, block->bytes, kind, stream)))
        return;
    block->value = write_on_stream(self, stream, block->ptr, block->bytes);
    begin_use(kind, block->bytes);
    self->graph.bytes += kind == WEIR_DEVICE ? block->bytes : 0;
}

static void read_on(worker *self, const graph_block *block, void *stream)
{
    if (stream != block->stream)
        gpu_follow(stream, block->stream);
    read_on_stream(self, stream, block->ptr, block->bytes, block->value);
}

static void release(worker *self, graph_block *block, void *stream, void *other_stream)
{
    if (chance(self, 15)) {
        read_on(self, block, other_stream);
        assert_ok(weir_record_use(block->ptr, other_stream));
    }
    read_on(self, block, stream);
    assert_ok(weir_free_async(block->ptr, stream));
    block->ptr = NULL;
}

static void fork_branches(void **streams, size_t count)
{
    for (size_t branch = 1; branch < count; branch++)
        gpu_follow(streams[branch], streams[0]);
}

static void join_branches(void **streams, size_t count)
{
    for (size_t branch = 1; branch < count; branch++)
        gpu_follow(streams[0], streams[branch]);
}

/* The first stream is the origin. */
static void capture_work(worker *self, void **streams, size_t count, graph_block *input, graph_block *temporaries)
{
    assert_that(count >= 2);
    fork_branches(streams, count);
    for (unsigned step = 0; step < CAPTURED_STEPS; step++) {
        graph_block *block = &temporaries[random_below(&self->random, TEMPORARIES)];
        size_t branch = chance(self, 45) ? 1 + random_below(&self->random, count - 1) : 0;
        if (block->ptr)
            release(self, block, streams[branch], streams[(branch + 1) % count]);
        else
            allocate(self, block, streams[branch]);
        if (chance(self, 15))
            join_branches(streams, count);
        if (chance(self, 15))
            fork_branches(streams, count);
    }
    if (input->ptr && chance(self, 50)) {
        release(self, input, streams[0], streams[1]);
    } else if (input->ptr) {
        read_on(self, input, streams[0]);
        assert_ok(weir_record_use(input->ptr, streams[0]));
    }
    join_branches(streams, count);
}

/* A registered stream was promised not to capture. */
static soak_stream open_stream_to_capture(worker *self)
{
    return open_stream(chance(self, 60) ? UNREGISTERED : MADE_BY_WEIR);
}

/* Nothing but the graph uses the block, or work that weir knows of. */
static void free_after_capture(worker *self, void *ptr)
{
    assert_ok(chance(self, 30) ? weir_free(ptr) : weir_free_async(ptr, any_stream(self)));
}

void capture_graph(worker *self)
{
    soak_graph *made = &self->graph;
    graph_block input;
    graph_block temporaries[TEMPORARIES] = {{0}};
    use_device(self, made->device = any_device(self));
    size_t count = 2 + random_below(&self->random, MOST_BRANCHES - 1);
    soak_stream opened[MOST_BRANCHES];
    void *streams[MOST_BRANCHES] = {0};
    for (size_t index = 0; index < count; index++) {
        opened[index] = open_stream_to_capture(self);
        streams[index] = opened[index].handle;
    }
    /* One of the thread's own streams brings its idle blocks and its unfenced frees along. */
    const soak_stream *veteran = own_stream(self);
    if (veteran->origin != REGISTERED && chance(self, 70))
        streams[random_below(&self->random, count)] = veteran->handle;
    allocate(self, &input, streams[0]);
    made->after_input = shared_stream_after(self, streams[0]);
    /* In the global mode, the harness's own calls in other threads would ruin it. */
    gpu_begin_capture_as(streams[0], GPU_CAPTURE_THREAD_LOCAL);
    capture_work(self, streams, count, &input, temporaries);
    made->graph = gpu_end_capture_as_graph(streams[0]);
    assert_that(made->graph != NULL);
    made->executable = gpu_instantiate(made->graph);
    for (const graph_block *block = temporaries; block < temporaries + TEMPORARIES; block++)
        free_after_capture(self, block->ptr);
    free_after_capture(self, input.ptr);
    for (size_t index = 0; index < count; index++)
        close_stream(opened[index]);
}

void step_graph(worker *self)
{
    soak_graph *own = &self->graph;
    use_device(self, own->device);
    if (own->executable && chance(self, 70)) {
        void *stream = any_stream(self);
        if (stream != own->after_input)
            gpu_follow(stream, own->after_input);
        gpu_launch_executable(stream, own->executable);
    } else if (own->executable && (!own->graph || chance(self, 40))) {
        gpu_destroy_executable(own->executable);
        own->executable = NULL;
    } else {
        gpu_destroy_graph(own->graph);
        own->graph = NULL;
    }
    if (!has_graph(self)) {
        end_use(WEIR_DEVICE, own->bytes);
        own->bytes = 0;
    }
}

bool has_graph(const worker *self)
{
    return self->graph.graph || self->graph.executable;
}

/* A real driver tells of a graph's end from a thread of its own. */
void await_captured_blocks(void)
{
    for (unsigned naps = 0; stat_of("device.captured_bytes") + stat_of("pinned.captured_bytes") > 0; naps++) {
        assert_that(naps < PATIENCE_MILLISECONDS);
        usleep(1000);
    }
}
