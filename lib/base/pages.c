#include "lib/base/pages.h"

#include <string.h>
#include <sys/mman.h>

void *weir_pages_map(size_t bytes)
{
    void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

bool weir_pages_grow(void **base, size_t *bytes, size_t needed)
{
    if (needed <= *bytes)
        return true;
    size_t more = 2 * needed + 4096;
    void *larger = weir_pages_map(more);
    if (!larger)
        return false;
    if (*base) {
        memcpy(larger, *base, *bytes);
        weir_pages_unmap(*base, *bytes);
    }
    *base = larger;
    *bytes = more;
    return true;
}

void weir_pages_unmap(void *base, size_t bytes)
{
    munmap(base, bytes);
}
