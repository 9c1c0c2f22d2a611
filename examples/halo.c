/* The example of docs/buffers.md. It runs with or without a GPU. */
#include <weir/buffer.h>
#include <weir/stream.h>

int main(void)
{
    weir_buffer *field, *halo;
    void *stream, *ptr;
    WEIR_CHECK_OR_ABORT(weir_stream_create(WEIR_STREAM_NONBLOCKING, WEIR_CURRENT_DEVICE, &stream));
    WEIR_CHECK_OR_ABORT(weir_buffer_create(1 << 20, 0, &field));
    WEIR_CHECK_OR_ABORT(weir_buffer_view(field, 0, 1024, &halo));

    WEIR_CHECK_OR_ABORT(weir_buffer_acquire(field, WEIR_SIDE_DEVICE, WEIR_WRITE, stream, &ptr));
    WEIR_CHECK_OR_ABORT(weir_memset_async(ptr, 7, 1 << 20, stream)); /* Or any kernel. */
    WEIR_CHECK_OR_ABORT(weir_buffer_release(field, WEIR_SIDE_DEVICE, stream));

    /* This waits for that work, and copies 1,024 bytes. */
    WEIR_CHECK_OR_ABORT(weir_buffer_acquire(halo, WEIR_SIDE_HOST, WEIR_READ, stream, &ptr));
    int first = *(unsigned char *)ptr;
    WEIR_CHECK_OR_ABORT(weir_buffer_release(halo, WEIR_SIDE_HOST, stream));
    WEIR_CHECK_OR_ABORT(weir_shutdown());
    return first == 7 ? 0 : 1;
}
