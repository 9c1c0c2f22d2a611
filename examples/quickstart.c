/* The README's example. It runs with or without a GPU. */
#include <stdio.h>

#include <weir/weir.h>

int main(void)
{
    void *stream = NULL; /* Or any cudaStream_t. */
    void *work;
    if (weir_malloc_async(&work, 1 << 20, WEIR_DEVICE, stream) != WEIR_OK) {
        fprintf(stderr, "%s\n", weir_last_error());
        return 1;
    }
    /* Launch kernels on the stream here. The free below does not wait for them. */
    return weir_free_async(work, stream) != WEIR_OK;
}
