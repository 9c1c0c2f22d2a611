/* A library that asks the driver about an allocation. The preload knows it by its file's name. */
#include <stddef.h>

typedef unsigned long long address;

address ask_for_range(unsigned (*get_range)(address *, size_t *, address), address ptr);
int ask_for_handle(unsigned (*get_handle)(void *, address), void *handle, address ptr);

address ask_for_range(unsigned (*get_range)(address *, size_t *, address), address ptr)
{
    address start;
    return get_range(&start, NULL, ptr) == 0 ? start : 0;
}

int ask_for_handle(unsigned (*get_handle)(void *, address), void *handle, address ptr)
{
    return get_handle(handle, ptr) == 0;
}
