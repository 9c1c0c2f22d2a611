// jacobi.cu: Jacobi sweeps over a grid cut into strips, which exchange halos through the host as MPI ranks would.
// It must match a CPU run to the last bit: once with room for everything, and once with room for half.
// Apart from the kernel and its launch, it uses no CUDA call.
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include <weir/buffer.h>
#include <weir/stream.h>

namespace
{

constexpr int strip_count = 8;
constexpr int strip_rows = 254; // Plus a ghost row above and one below.
constexpr int columns = 2048;
constexpr int sweeps = 40;
constexpr size_t row_bytes = columns * sizeof(double);
constexpr size_t strip_bytes = (strip_rows + 2) * row_bytes;
constexpr size_t working_set = 2 * strip_count * strip_bytes;

// Sums and a power of two only, so the CPU and the GPU round alike.
__host__ __device__ double relax(const double *point, int column)
{
    bool on_edge = column == 0 || column == columns - 1;
    return on_edge ? *point : ((point[-1] + point[1]) + (point[-columns] + point[columns])) / 4;
}

// `out` starts at the first row that is not a ghost.
__global__ void sweep_strip(const double *in, double *out)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    out[index] = relax(in + columns + index, index % columns);
}

struct Strip {
    weir_buffer *whole, *interior;
    weir_buffer *edge[2];  // The first and last rows of the interior.
    weir_buffer *ghost[2]; // The rows beyond them.
};

template <class Use> void with(weir_buffer *buffer, weir_side side, weir_access access, void *stream, Use use)
{
    void *ptr;
    WEIR_CHECK_OR_ABORT(weir_buffer_acquire(buffer, side, access, stream, &ptr));
    use(static_cast<double *>(ptr));
    WEIR_CHECK_OR_ABORT(weir_buffer_release(buffer, side, stream));
}

weir_buffer *rows_of(weir_buffer *buffer, int first, int count)
{
    weir_buffer *view;
    WEIR_CHECK_OR_ABORT(weir_buffer_view(buffer, first * row_bytes, count * row_bytes, &view));
    return view;
}

Strip make_strip(const double *values)
{
    Strip strip;
    WEIR_CHECK_OR_ABORT(weir_buffer_create(strip_bytes, 0, &strip.whole));
    strip.interior = rows_of(strip.whole, 1, strip_rows);
    for (int end = 0; end < 2; end++) {
        strip.edge[end] = rows_of(strip.interior, end * (strip_rows - 1), 1);
        strip.ghost[end] = rows_of(strip.whole, end * (strip_rows + 1), 1);
    }
    with(strip.whole, WEIR_SIDE_HOST, WEIR_WRITE, nullptr, [&](double *to) { std::memcpy(to, values, strip_bytes); });
    return strip;
}

void send_row(weir_buffer *edge, weir_buffer *ghost, void *stream)
{
    with(edge, WEIR_SIDE_HOST, WEIR_READ, stream, [&](double *from) {
        with(ghost, WEIR_SIDE_HOST, WEIR_WRITE, stream, [&](double *to) { std::memcpy(to, from, row_bytes); });
    });
}

void sweep(const std::vector<Strip> &in, const std::vector<Strip> &out, weir_stream_iterator *streams, void *exchange)
{
    for (int index = 0; index < strip_count; index++) {
        void *stream;
        WEIR_CHECK_OR_ABORT(weir_stream_iterator_next(streams, &stream));
        with(in[index].whole, WEIR_SIDE_DEVICE, WEIR_READ, stream, [&](double *from) {
            with(out[index].interior, WEIR_SIDE_DEVICE, WEIR_WRITE, stream, [&](double *to) {
                sweep_strip<<<strip_rows * columns / 256, 256, 0, static_cast<cudaStream_t>(stream)>>>(from, to);
            });
        });
    }
    // The loop stays open: the buffers alone order the exchange after the kernels.
    for (int index = 0; index + 1 < strip_count; index++) {
        send_row(out[index].edge[1], out[index + 1].ghost[0], exchange);
        send_row(out[index + 1].edge[0], out[index].ghost[1], exchange);
    }
}

uint64_t statistic(const char *name)
{
    uint64_t value;
    WEIR_CHECK_OR_ABORT(weir_stat(name, &value));
    return value;
}

bool solve_on_gpu(const std::string &conf, const std::vector<double> &start, const std::vector<double> &expected)
{
    void *exchange;
    weir_stream_iterator *streams;
    WEIR_CHECK_OR_ABORT(weir_init(conf.c_str()));
    WEIR_CHECK_OR_ABORT(weir_stream_create(WEIR_STREAM_NONBLOCKING, WEIR_CURRENT_DEVICE, &exchange));
    WEIR_CHECK_OR_ABORT(weir_stream_iterator_create(exchange, 3, &streams));
    std::vector<Strip> grids[2];
    for (int index = 0; index < 2 * strip_count; index++)
        grids[index % 2].push_back(make_strip(&start[index / 2 * strip_rows * columns]));
    for (int step = 0; step < sweeps; step++)
        sweep(grids[step % 2], grids[1 - step % 2], streams, exchange);

    bool matches = true;
    for (int index = 0; index < strip_count; index++) {
        with(grids[sweeps % 2][index].whole, WEIR_SIDE_HOST, WEIR_READ, exchange, [&](double *found) {
            matches = matches && std::memcmp(found, &expected[index * strip_rows * columns], strip_bytes) == 0;
        });
    }
    WEIR_CHECK_OR_ABORT(weir_device_check(WEIR_CURRENT_DEVICE));
    std::printf("%s: %s the CPU; held %.0f MiB; copied %.1f MiB in and %.1f MiB out; %llu spills\n", conf.c_str(),
                matches ? "matches" : "DIFFERS FROM", statistic("device.peak_held_bytes") / 1048576.0,
                statistic("buffers.bytes_to_device") / 1048576.0, statistic("buffers.bytes_to_host") / 1048576.0,
                static_cast<unsigned long long>(statistic("buffers.spills")));
    WEIR_CHECK_OR_ABORT(weir_stream_iterator_destroy(streams));
    WEIR_CHECK_OR_ABORT(weir_shutdown()); // Destroys the buffers and the stream too.
    return matches;
}

std::vector<double> solve_on_cpu(std::vector<double> grid)
{
    std::vector<double> next = grid;
    for (int step = 0; step < sweeps; step++, grid.swap(next)) {
        for (size_t index = columns; index < grid.size() - columns; index++)
            next[index] = relax(&grid[index], index % columns);
    }
    return grid;
}

} // namespace

int main()
{
    std::vector<double> start((strip_count * strip_rows + 2) * columns);
    for (size_t index = 0; index < start.size(); index++)
        start[index] = index * 2654435761U % 1000 / 7.0;
    std::vector<double> expected = solve_on_cpu(start);
    std::printf("%d sweeps, with a working set of %zu MiB\n", sweeps, working_set >> 20);
    std::string half = "backend=cuda,device.spill=on,device.limit=" + std::to_string(working_set / 2 >> 20) + "MiB";
    bool roomy = solve_on_gpu("backend=cuda", start, expected);
    return solve_on_gpu(half, start, expected) && roomy ? 0 : 1;
}
