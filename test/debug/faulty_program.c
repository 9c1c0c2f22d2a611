/* faulty_program KIND FAULT: makes one mistake with a block. The tools' test builds it against a plain libweir.so. */
#include <stdlib.h>
#include <string.h>

#include "weir/stream.h"

int main(int argc, char **argv)
{
    void *ptr;
    if (argc != 3)
        return 2;
    weir_kind kind = (weir_kind)strtol(argv[1], NULL, 10);
    const char *fault = argv[2];
    WEIR_CHECK_OR_ABORT(weir_malloc(&ptr, 2000, kind));
    WEIR_CHECK_OR_ABORT(weir_resize(ptr, 1000));
    volatile char *bytes = ptr;
    if (strcmp(fault, "untouched") != 0)
        bytes[strcmp(fault, "overrun") == 0 ? 1000 : 999] = 1;
    WEIR_CHECK_OR_ABORT(strcmp(fault, "after_idle_free") == 0 ? weir_free_idle(ptr) : weir_free(ptr));
    if (strncmp(fault, "after", 5) == 0)
        bytes[0] = 1;
    WEIR_CHECK_OR_ABORT(weir_malloc_async(&ptr, 8, kind, NULL));
    WEIR_CHECK_OR_ABORT(weir_free_async(ptr, NULL));
    if (strcmp(fault, "untouched") == 0)
        WEIR_CHECK_OR_ABORT(weir_shutdown());
    return 0;
}
