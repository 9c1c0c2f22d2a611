/* Takes each slow path that has a range, and names each step as it starts. */
#include <stdio.h>
#include <stdlib.h>

#include "weir/weir.h"

#define STEP(call) (puts(#call), check(call))

static void check(weir_status status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", weir_last_error());
        exit(1);
    }
}

int main(void)
{
    void *ptr;
    STEP(weir_malloc(&ptr, 8 << 20, WEIR_DEVICE));
    STEP(weir_free(ptr));
    STEP(weir_trim());
    STEP(weir_malloc_async(&ptr, 4 << 20, WEIR_PINNED, NULL));
    STEP(weir_free_async(ptr, NULL));
    STEP(weir_trim());
    STEP(weir_shutdown());
    STEP(weir_malloc(&ptr, 100, WEIR_HOST));
    STEP(weir_free(ptr));
    STEP(weir_malloc(&ptr, 100, WEIR_HOST));
    STEP(weir_shutdown());
    return 0;
}
