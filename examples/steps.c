/* The example of docs/streams.md: a time loop whose scratch memory costs no driver call. It needs no GPU. */
#include <inttypes.h>
#include <stdio.h>

#include <weir/stream.h>

static void run_steps(const void *field, size_t bytes, void *stream)
{
    WEIR_CHECK_OR_ABORT(weir_stream_register(stream));
    for (int step = 0; step < 100; step++) {
        void *work;
        WEIR_CHECK_OR_ABORT(weir_malloc_async(&work, bytes, WEIR_DEVICE, stream));
        WEIR_CHECK_OR_ABORT(weir_memcpy_async(work, field, bytes, WEIR_COPY_AUTO, stream)); /* Or any kernel. */
        WEIR_CHECK_OR_ABORT(weir_free_async(work, stream));
    }
    WEIR_CHECK_OR_ABORT(weir_stream_unregister(stream));
}

int main(void)
{
    const size_t bytes = 1 << 20;
    void *field, *stream;
    uint64_t segments;
    /* A program would bring its own, from cudaStreamCreate. */
    WEIR_CHECK_OR_ABORT(weir_stream_create(WEIR_STREAM_NONBLOCKING, WEIR_CURRENT_DEVICE, &stream));
    WEIR_CHECK_OR_ABORT(weir_malloc(&field, bytes, WEIR_DEVICE));
    WEIR_CHECK_OR_ABORT(weir_memset(field, 0, bytes));
    run_steps(field, bytes, stream);
    WEIR_CHECK_OR_ABORT(weir_free(field));

    WEIR_CHECK_OR_ABORT(weir_stat("device.driver_allocations", &segments));
    printf("101 blocks took %" PRIu64 " of the driver's allocations.\n", segments);
    return segments <= 2 ? 0 : 1;
}
