// A kernel with an off-by-one mistake, for compute-sanitizer or debug=on to find. `weir_overrun fixed` has none.
#include <cstring>

#include <weir/stream.h>

__global__ void fill(double *values, int last)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index <= last)
        values[index] = 1.0;
}

int main(int argc, char **argv)
{
    const int count = 1024;
    bool fixed = argc > 1 && std::strcmp(argv[1], "fixed") == 0;
    void *stream;
    WEIR_CHECK_OR_ABORT(weir_stream_create(WEIR_STREAM_NONBLOCKING, WEIR_CURRENT_DEVICE, &stream));
    WEIR_CHECK_OR_ABORT(weir_label_push("fill"));
    for (int step = 0; step < 3; step++) {
        void *values;
        WEIR_CHECK_OR_ABORT(weir_malloc_async(&values, count * sizeof(double), WEIR_DEVICE, stream));
        int last = step == 2 && !fixed ? count : count - 1;
        fill<<<count / 256 + 1, 256, 0, static_cast<cudaStream_t>(stream)>>>(static_cast<double *>(values), last);
        WEIR_CHECK_OR_ABORT(weir_free_async(values, stream));
    }
    WEIR_CHECK_OR_ABORT(weir_stream_synchronize(stream));
}
