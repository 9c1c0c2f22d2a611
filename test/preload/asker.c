/* A library that asks the driver where an allocation starts. The preload knows it by its file's name. */
#include <stddef.h>

typedef unsigned long long address;

address ask_for_range(unsigned (*get_range)(address *, size_t *, address), address ptr);

address ask_for_range(unsigned (*get_range)(address *, size_t *, address), address ptr)
{
    address start;
    return get_range(&start, NULL, ptr) == 0 ? start : 0;
}
