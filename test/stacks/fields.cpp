// Allocates from a template, through a container, and from a lambda.
#include <vector>

#include "test/stacks/device.h"

template <class T> struct device_allocator {
    using value_type = T;
    T *allocate(size_t count)
    {
        void *ptr = nullptr;
        cuMemAlloc_v2(&ptr, count * sizeof(T));
        return static_cast<T *>(ptr);
    }
    void deallocate(T *, size_t)
    {
    }
};

namespace fem
{
template <class T> struct field {
    std::vector<T, device_allocator<T>> values;
    __attribute__((noinline)) void make_room(size_t count)
    {
        values.reserve(count); /* reserve */
    }
};
} // namespace fem

int main()
{
    fem::field<double> pressure;
    auto refine = [&](size_t count) __attribute__((noinline))
    {
        pressure.make_room(count); /* lambda */
        return pressure.values.capacity() != count;
    };
    return start_device(0) || refine(MIB); /* call */
}
