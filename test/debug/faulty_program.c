/* faulty_program KIND FAULT: makes one mistake with a block. The tools' test builds it against a plain libweir.so. */
#include <stdlib.h>
#include <string.h>

#include "weir/segments.h"
#include "weir/stream.h"

static int borrow_a_range(weir_kind kind)
{
    static char memory[1 << 18];
    weir_upstream range = {.struct_size = sizeof range, .base = memory, .bytes = sizeof memory};
    weir_arena *arena;
    void *ptr;
    WEIR_CHECK_OR_ABORT(weir_arena_create_over("range", kind, 0, NULL, 0, NULL, &range, &arena));
    WEIR_CHECK_OR_ABORT(weir_arena_malloc(arena, &ptr, 1000, 0));
    WEIR_CHECK_OR_ABORT(weir_free(ptr));
    return (int)weir_arena_destroy(arena);
}

int main(int argc, char **argv)
{
    void *ptr;
    if (argc != 3)
        return 2;
    weir_kind kind = (weir_kind)strtol(argv[1], NULL, 10);
    const char *fault = argv[2];
    if (strcmp(fault, "range") == 0)
        return borrow_a_range(kind);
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
