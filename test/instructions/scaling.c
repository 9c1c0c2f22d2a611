/* scaling.c: calls whose cost must not grow with the program's size. Under callgrind it makes two dumps for each case:
 * NAME_few, and NAME_many among ten times the things. Only captures need the stand-in driver. */
#include "test/fake/cuda_api.h"
#include "test/instructions/counting.h"
#include "weir/buffer.h"
#include "weir/stream.h"

#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult symbol parameters;
#include "lib/backend/cuda_calls.def"
#include "test/fake/cuda_extra_calls.def"
#undef WEIR_CUDA_CALL

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define ON_HOST "backend=host,emulate.capacity=1TiB,"

enum {
    CALLS = 100,
    MOST_THINGS = 10240,
    BUFFER_BYTES = 2048
};

static void *things[2 * MOST_THINGS];

static void *new_stream(void)
{
    void *stream;
    insist(weir_stream_create(WEIR_STREAM_NONBLOCKING, 0, &stream));
    return stream;
}

static void *take_on(size_t bytes, void *stream)
{
    void *ptr;
    insist(weir_malloc_async(&ptr, bytes, WEIR_DEVICE, stream));
    return ptr;
}

static void take_and_free_idle(size_t bytes)
{
    void *ptr;
    insist(weir_malloc(&ptr, bytes, WEIR_DEVICE));
    insist(weir_free_idle(ptr));
}

static void count_misses(const char *name)
{
    void *stream = new_stream();
    take_on(4 * MIB, stream);
    start_counting();
    for (size_t call = 0; call < CALLS; call++)
        take_on(4 * MIB, stream);
    stop_counting(name, CALLS);
}

/* Every other block is freed, and a stream then asks for larger ones. */
static void miss_among_holes(const char *name, size_t holes)
{
    const size_t bytes = MIB + 64 * KIB;
    insist(weir_init(ON_HOST));
    take_and_free_idle(2 * holes * bytes); /* So that the blocks can share a segment. */
    for (size_t index = 0; index < 2 * holes; index++)
        insist(weir_malloc(&things[index], bytes, WEIR_DEVICE));
    for (size_t index = 0; index < 2 * holes; index += 2)
        insist(weir_free_idle(things[index]));
    count_misses(name);
}

/* Each gap between the blocks is large enough for the next, but for its alignment. */
static void align_among_gaps(const char *name, size_t gaps)
{
    weir_arena *arena;
    insist(weir_init(ON_HOST));
    insist(weir_arena_default(WEIR_DEVICE, 0, &arena));
    take_and_free_idle((gaps + CALLS + 1) * 4 * MIB);
    for (size_t index = 0; index < gaps + CALLS; index++) {
        if (index == gaps)
            start_counting();
        insist(weir_arena_malloc(arena, &things[index], 768 * KIB, 2 * MIB));
    }
    stop_counting(name, CALLS);
}

static void use_streams_once(size_t streams)
{
    for (size_t index = 0; index < streams; index++) {
        things[index] = new_stream();
        insist(weir_free_async(take_on(2 * MIB, things[index]), things[index]));
    }
}

static void call_after_destroyed_streams(const char *name, size_t streams)
{
    insist(weir_init(ON_HOST));
    use_streams_once(streams);
    for (size_t index = 0; index < streams; index++)
        insist(weir_stream_destroy(things[index]));
    insist(weir_trim());
    take_and_free_idle(2 * MIB);
    start_counting();
    for (size_t call = 0; call < CALLS; call += 2)
        take_and_free_idle(2 * MIB);
    stop_counting(name, CALLS);
}

static void miss_among_idle_streams(const char *name, size_t streams)
{
    insist(weir_init(ON_HOST));
    use_streams_once(streams);
    for (size_t index = 0; index < streams; index++)
        insist(weir_stream_synchronize(things[index]));
    count_misses(name);
}

static weir_arena *new_arena(size_t number, const char *conf)
{
    char name[32];
    weir_arena *arena;
    snprintf(name, sizeof name, "patch%zu", number);
    insist(weir_arena_create(name, WEIR_DEVICE, 0, conf, 0, NULL, &arena));
    return arena;
}

/* All are used on one stream. The calls take turns between the oldest, the middle one and the newest. */
static void call_among_arenas(const char *name, size_t arenas)
{
    void *ptr;
    insist(weir_init(ON_HOST));
    void *stream = new_stream();
    for (size_t index = 0; index < arenas; index++) {
        things[index] = new_arena(index, NULL);
        insist(weir_arena_malloc_async(things[index], &ptr, KIB, 0, stream));
    }
    start_counting();
    for (size_t call = 0; call < CALLS; call += 2) {
        insist(weir_arena_malloc_async(things[call % 3 * (arenas - 1) / 2], &ptr, KIB, 0, stream));
        insist(weir_free_async(ptr, stream));
    }
    stop_counting(name, CALLS);
}

static void insist_of_driver(CUresult result)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "count: the driver gave %d\n", (int)result);
        exit(1);
    }
}

/* A server keeps a small graph for each shape of input, and captures more. The temporaries are managed memory,
 * since valgrind has no room for the addresses of the stand-in's device. */
static void capture_among_graphs(const char *name, size_t graphs)
{
    CUstream stream;
    insist(weir_init("backend=cuda"));
    insist(weir_device_set(0));
    insist_of_driver(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (size_t index = 0; index < graphs + CALLS; index++) {
        CUgraph graph;
        void *ptr;
        if (index == graphs)
            start_counting();
        insist_of_driver(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        insist(weir_malloc_async(&ptr, KIB, WEIR_MANAGED, stream));
        insist(weir_free_async(ptr, stream));
        insist_of_driver(cuStreamEndCapture(stream, &graph));
        things[index] = graph;
    }
    stop_counting(name, CALLS);
    for (size_t index = graphs + CALLS; index-- > 0;)
        insist_of_driver(cuGraphDestroy(things[index]));
}

static void write_side(weir_buffer *buffer, weir_side side)
{
    void *ptr;
    insist(weir_buffer_acquire(buffer, side, WEIR_WRITE, NULL, &ptr));
    insist(weir_buffer_release(buffer, side, NULL));
}

static weir_buffer *written_buffer(weir_arena *arena, unsigned flags)
{
    weir_buffer *buffer;
    insist(weir_buffer_create_in(NULL, arena, BUFFER_BYTES, flags, &buffer));
    write_side(buffer, WEIR_SIDE_DEVICE);
    return buffer;
}

static uint64_t spills(void)
{
    uint64_t count;
    insist(weir_stat("buffers.spills", &count));
    return count;
}

/* Fills the arena with buffers, so that each new one spills another. */
static void count_spills(const char *name, weir_arena *arena)
{
    while (spills() == 0)
        written_buffer(arena, 0);
    uint64_t before = spills();
    start_counting();
    for (size_t call = 0; call < CALLS; call++)
        written_buffer(arena, 0);
    stop_counting(name, spills() - before);
}

static void spill_among_buffers(const char *name, size_t buffers)
{
    char conf[128];
    snprintf(conf, sizeof conf, "backend=host,device.spill=on,emulate.capacity=%zu", buffers * BUFFER_BYTES);
    insist(weir_init(conf));
    count_spills(name, NULL);
}

/* The oldest buffers are held, resident, or of an arena whose limit does not bind. */
static void spill_beside_unspillable_buffers(const char *name, size_t buffers)
{
    char conf[64];
    void *ptr;
    insist(weir_init(ON_HOST "device.spill=on"));
    snprintf(conf, sizeof conf, "spill=on,limit=%zu", buffers * BUFFER_BYTES);
    weir_arena *arena = new_arena(0, conf);
    for (size_t index = 0; index < buffers / 3; index++) {
        insist(weir_buffer_acquire(written_buffer(arena, 0), WEIR_SIDE_DEVICE, WEIR_READ, NULL, &ptr));
        written_buffer(arena, WEIR_BUFFER_RESIDENT);
        written_buffer(NULL, 0);
    }
    count_spills(name, arena);
}

/* The program keeps a view of each piece. Moves are rare, so all the appends are counted. */
static void append_to_side(const char *name, size_t appends, weir_side side)
{
    weir_buffer *buffer, *piece;
    insist(weir_init(ON_HOST));
    insist(weir_buffer_create(KIB, WEIR_BUFFER_PAGEABLE, &buffer));
    write_side(buffer, side);
    start_counting();
    for (size_t index = 1; index <= appends; index++) {
        insist(weir_buffer_resize(buffer, (index + 1) * KIB, NULL));
        insist(weir_buffer_view(buffer, index * KIB, KIB, &piece));
        write_side(piece, side);
    }
    stop_counting(name, appends);
}

static void append_on_host(const char *name, size_t appends)
{
    append_to_side(name, appends, WEIR_SIDE_HOST);
}

static void append_on_device(const char *name, size_t appends)
{
    append_to_side(name, appends, WEIR_SIDE_DEVICE);
}

static const struct {
    const char *name;
    void (*run)(const char *name, size_t things); /* Starts weir. */
    size_t few;
} cases[] = {
    {"holes", miss_among_holes, 1000},
    {"aligned_gaps", align_among_gaps, 500},
    {"destroyed_streams", call_after_destroyed_streams, 100},
    {"idle_streams", miss_among_idle_streams, 30},
    {"arenas", call_among_arenas, 100},
    {"buffers_to_spill", spill_among_buffers, 1024},
    {"unspillable_buffers", spill_beside_unspillable_buffers, 1024},
    {"host_appends", append_on_host, 200},
    {"device_appends", append_on_device, 200},
    {"graphs", capture_among_graphs, 400},
};

int main(void)
{
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        for (size_t factor = 1; factor <= 10; factor *= 10) {
            char name[48];
            snprintf(name, sizeof name, "%s_%s", cases[index].name, factor == 1 ? "few" : "many");
            cases[index].run(name, factor * cases[index].few);
            insist(weir_shutdown());
        }
    }
    return 0;
}
