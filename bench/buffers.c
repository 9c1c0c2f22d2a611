#include "bench/buffers.h"

#include <stdlib.h>

#include "bench/gpu.h"
#include "bench/library.h"
#include "bench/peers.h"
#include "bench/support.h"
#include "weir/stream.h"

enum {
    PASSES = 9,
    PAIRS = 100000,
    SMALL_BYTES = 64 << 10,
    RANGE_BYTES = 64,
    PROBED_RANGES = 500,
    PROBES = 10000
};

#define STREAM (gpu_streams[0])

static weir_buffer *create(size_t bytes)
{
    weir_buffer *buffer;
    require(weir_buffer_create(bytes, 0, &buffer));
    return buffer;
}

static weir_buffer *view_of(weir_buffer *buffer, size_t offset, size_t bytes)
{
    weir_buffer *view;
    require(weir_buffer_view(buffer, offset, bytes, &view));
    return view;
}

static void visit(weir_buffer *buffer, weir_side side, weir_access access)
{
    void *ptr;
    require(weir_buffer_acquire(buffer, side, access, STREAM, &ptr));
    require(weir_buffer_release(buffer, side, STREAM));
}

static void write_range(weir_buffer *buffer, size_t offset, size_t bytes, weir_side side)
{
    weir_buffer *view = view_of(buffer, offset, bytes);
    visit(view, side, WEIR_WRITE);
    require(weir_buffer_destroy(view));
}

/* With no buffer, it times allocations. */
static double time_pairs(weir_buffer *buffer, weir_access access)
{
    void *ptr;
    double began = nanoseconds_now();
    for (size_t pair = 0; buffer && pair < PAIRS; pair++)
        visit(buffer, WEIR_SIDE_DEVICE, access);
    for (size_t pair = 0; !buffer && pair < PAIRS; pair++) {
        require(weir_malloc_async(&ptr, SMALL_BYTES, WEIR_DEVICE, STREAM));
        require(weir_free_async(ptr, STREAM));
    }
    return (nanoseconds_now() - began) / PAIRS;
}

static void measure_fast_path(buffer_result *result)
{
    double times[3][PASSES];
    weir_buffer *buffer = create(SMALL_BYTES);
    for (size_t pass = 0; pass < PASSES; pass++) {
        times[0][pass] = time_pairs(buffer, WEIR_WRITE);
        times[1][pass] = time_pairs(buffer, WEIR_READ);
        times[2][pass] = time_pairs(NULL, WEIR_READ);
    }
    result->write_ns = median(times[0], PASSES);
    result->read_ns = median(times[1], PASSES);
    result->allocation_ns = median(times[2], PASSES);
    require(weir_buffer_destroy(buffer));
}

static double time_whole_copy(weir_buffer *buffer, weir_side to)
{
    visit(buffer, to == WEIR_SIDE_HOST ? WEIR_SIDE_DEVICE : WEIR_SIDE_HOST, WEIR_WRITE);
    double began = nanoseconds_now();
    visit(buffer, to, WEIR_READ);
    require(weir_stream_synchronize(STREAM));
    return nanoseconds_now() - began;
}

static void measure_bandwidth(weir_buffer *buffer, weir_side to, buffer_result *result)
{
    double ours[PASSES];
    double plain[PASSES];
    for (size_t pass = 0; pass < PASSES; pass++) {
        ours[pass] = time_whole_copy(buffer, to);
        double began = nanoseconds_now();
        gpu_plain_copy(result->large_bytes, to == WEIR_SIDE_DEVICE, STREAM);
        plain[pass] = nanoseconds_now() - began;
    }
    result->bandwidth[to] = (double)result->large_bytes / median(ours, PASSES);
    result->plain_bandwidth[to] = (double)result->large_bytes / median(plain, PASSES);
}

static void measure_copies(buffer_result *result)
{
    size_t capacity;
    require(weir_device_memory(0, NULL, &capacity));
    size_t bytes = result->large_bytes = capacity / 64 < (1U << 30) ? capacity / 64 : 1U << 30;
    weir_buffer *buffer = create(bytes);
    time_whole_copy(buffer, WEIR_SIDE_DEVICE);

    uint64_t before = read_statistic("buffers.bytes_to_device") + read_statistic("buffers.bytes_to_host");
    for (size_t piece = 0; piece < BUFFER_PIECES; piece++)
        write_range(buffer, piece * (bytes / BUFFER_PIECES), bytes / BUFFER_PIECES / 100, WEIR_SIDE_HOST);
    visit(buffer, WEIR_SIDE_DEVICE, WEIR_READ);
    uint64_t after = read_statistic("buffers.bytes_to_device") + read_statistic("buffers.bytes_to_host");
    result->copied_share = (double)(after - before) / (double)bytes;

    for (weir_side to = WEIR_SIDE_HOST; gpu_is_present() && to <= WEIR_SIDE_DEVICE; to++)
        measure_bandwidth(buffer, to, result);
    require(weir_buffer_destroy(buffer));
}

/* Each side holds `ranges` separate ranges. The same number of views, spread over the whole buffer, serves every scale.
 */
static void scatter(size_t ranges, weir_buffer *views[PROBED_RANGES])
{
    weir_buffer *buffer = create(2 * ranges * RANGE_BYTES);
    for (size_t index = 0; index < 2 * ranges; index++)
        write_range(buffer, index * RANGE_BYTES, RANGE_BYTES, (weir_side)(index % 2));
    for (size_t index = 0; index < PROBED_RANGES; index++)
        views[index] = view_of(buffer, (index * 211 % PROBED_RANGES * (ranges / PROBED_RANGES) * 2 + 1) * RANGE_BYTES,
                               RANGE_BYTES);
}

/* A read finds one range. A write moves one across, which merges or splits its neighbours. */
static double time_probes(weir_buffer *views[PROBED_RANGES], weir_access access)
{
    double began = nanoseconds_now();
    for (size_t index = 0; index < PROBES; index++) {
        if (access == WEIR_READ)
            visit(views[index % PROBED_RANGES], WEIR_SIDE_DEVICE, access);
        else
            visit(views[index / 2 % PROBED_RANGES], (weir_side)(index % 2), access);
    }
    return (nanoseconds_now() - began) / PROBES;
}

/* The scales take turns, so that a noisy moment favours none. */
static void measure_scaling(buffer_result *result)
{
    weir_buffer *views[BUFFER_SCALES][PROBED_RANGES];
    double times[BUFFER_SCALES][2][PASSES];
    for (size_t scale = 0, ranges = BUFFER_LEAST_RANGES; scale < BUFFER_SCALES; scale++, ranges *= 10)
        scatter(ranges, views[scale]);
    for (size_t pass = 0; pass < PASSES; pass++) {
        for (size_t scale = 0; scale < BUFFER_SCALES; scale++) {
            times[scale][0][pass] = time_probes(views[scale], WEIR_READ);
            times[scale][1][pass] = time_probes(views[scale], WEIR_WRITE);
        }
    }
    for (size_t scale = 0; scale < BUFFER_SCALES; scale++) {
        result->scaled_read_ns[scale] = median(times[scale][0], PASSES);
        result->scaled_flip_ns[scale] = median(times[scale][1], PASSES);
    }
}

buffer_result buffers_run(const char *conf)
{
    buffer_result result = {0};
    peers_start_weir(conf);
    measure_fast_path(&result);
    measure_copies(&result);
    measure_scaling(&result);
    require(weir_shutdown());
    return result;
}
