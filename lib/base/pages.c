#include "lib/base/pages.h"

#include <sys/mman.h>

void *weir_pages_map(size_t bytes)
{
    void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

void weir_pages_unmap(void *base, size_t bytes)
{
    munmap(base, bytes);
}
