/* graphs.c: each thread captures a graph whose blocks it frees at once, replays it for a while, and destroys it.
 *
 * Every launch reads and writes those blocks, so one that weir gave to anyone else meanwhile is a race. */
#include <unistd.h>

#include "test/soak/soak.h"

enum {
    TEMPORARIES = 4,
    CAPTURED_STEPS = 14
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
    if (granted(self, weir_malloc_async(&block->ptr, block->bytes, kind, stream)))
        block->value = write_on_stream(self, stream, block->ptr, block->bytes);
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

static void capture_work(worker *self, void *streams[2], graph_block *input, graph_block *temporaries)
{
    gpu_follow(streams[1], streams[0]);
    for (unsigned step = 0; step < CAPTURED_STEPS; step++) {
        graph_block *block = &temporaries[random_below(&self->random, TEMPORARIES)];
        bool branches = chance(self, 35);
        if (block->ptr)
            release(self, block, streams[branches], streams[!branches]);
        else
            allocate(self, block, streams[branches]);
    }
    if (input->ptr && chance(self, 50)) {
        release(self, input, streams[0], streams[1]);
    } else if (input->ptr) {
        read_on(self, input, streams[0]);
        assert_ok(weir_record_use(input->ptr, streams[0]));
    }
    gpu_follow(streams[0], streams[1]);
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
    void *streams[] = {gpu_stream(), gpu_stream()};
    allocate(self, &input, streams[0]);
    made->after_input = shared_stream_after(self, streams[0]);
    /* In the global mode, the harness's own calls in other threads would ruin it. */
    gpu_begin_capture_as(streams[0], GPU_CAPTURE_THREAD_LOCAL);
    capture_work(self, streams, &input, temporaries);
    made->graph = gpu_end_capture_as_graph(streams[0]);
    assert_that(made->graph != NULL);
    made->executable = gpu_instantiate(made->graph);
    for (const graph_block *block = temporaries; block < temporaries + TEMPORARIES; block++)
        free_after_capture(self, block->ptr);
    free_after_capture(self, input.ptr);
    gpu_destroy_stream(streams[0]);
    gpu_destroy_stream(streams[1]);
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
