/* The traps of lending a buffer to MFEM. The first argument is an MFEM device: "debug" has mirrors as a GPU has.
 * With a second, the test swaps a view's memory away, which must end the program. */
#include <weir/mfem.hpp>

#include "integrations/expect.h"

using vector_view = weir::mfem_view<mfem::Vector>;

constexpr int size = 1000;

template <class T> static weir_buffer *buffer_of(std::size_t count)
{
    weir_buffer *buffer = nullptr;
    EXPECT_OK(weir_buffer_create(count * sizeof(T), 0, &buffer));
    return buffer;
}

/* Reads the device side, so that a write which weir had missed would show. */
template <class T> static T element_of(weir_buffer *buffer, int index)
{
    void *ptr = nullptr;
    T value{};
    EXPECT_OK(weir_buffer_acquire(buffer, WEIR_SIDE_DEVICE, WEIR_READ, nullptr, &ptr));
    EXPECT_OK(weir_memcpy(&value, static_cast<T *>(ptr) + index, sizeof value, WEIR_COPY_DEVICE_TO_HOST));
    EXPECT_OK(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, nullptr));
    return value;
}

static void values_come_back_from_either_side_of_mfem(weir_buffer *buffer)
{
    vector_view(buffer, WEIR_WRITE) = 3.0;
    EXPECT(element_of<double>(buffer, size - 1) == 3);
    vector_view(buffer, WEIR_READ_WRITE).HostReadWrite()[7] += 1;
    EXPECT(element_of<double>(buffer, 7) == 4 && element_of<double>(buffer, 8) == 3);
    vector_view(buffer, WEIR_READ_WRITE) *= 2;
    EXPECT(element_of<double>(buffer, 7) == 8);
}

static void assignment_copies_into_the_buffer(weir_buffer *buffer)
{
    mfem::Vector fives(size);
    fives = 5.0;
    vector_view(buffer, WEIR_WRITE) = std::move(fives); // NOLINT(performance-move-const-arg)
    weir_buffer *copy = buffer_of<double>(size);
    vector_view(copy, WEIR_WRITE) = vector_view(buffer, WEIR_READ);
    EXPECT(element_of<double>(copy, 0) == 5);
    EXPECT(throws<weir::error>("another size", [&] { vector_view(copy, WEIR_WRITE) = mfem::Vector(1); }));
    EXPECT_OK(weir_buffer_destroy(copy));
}

static void an_alias_writes_through(weir_buffer *buffer)
{
    {
        vector_view whole(buffer, WEIR_WRITE);
        whole = 1.0;
        mfem::Vector half(whole, size / 2, size / 2);
        half.HostReadWrite()[0] = 6;
        half.SyncAliasMemory(whole);
    }
    EXPECT(element_of<double>(buffer, size / 2) == 6 && element_of<double>(buffer, 0) == 1);
}

static void arrays_and_odd_sizes()
{
    weir_buffer *integers = buffer_of<int>(3), *empty = buffer_of<double>(0), *vast = buffer_of<double>(INT_MAX + 1UL);
    /* Array's own assignment would reallocate, to match this type of memory. */
    mfem::Array<int> nines(3, mfem::MemoryType::HOST_64);
    nines = 9;
    weir::mfem_view<mfem::Array<int>>(integers, WEIR_WRITE) = nines;
    EXPECT(element_of<int>(integers, 2) == 9 && vector_view(empty, WEIR_WRITE).Size() == 0);
    EXPECT(throws<weir::error>("whole number", [&] { vector_view(integers, WEIR_READ).Size(); }));
    EXPECT(throws<weir::error>("more elements", [&] { vector_view(vast, WEIR_WRITE).Size(); }));
    for (weir_buffer *buffer : {integers, empty, vast})
        EXPECT_OK(weir_buffer_destroy(buffer));
}

int main(int count, char **words)
{
    mfem::Device device(count > 1 ? words[1] : "cpu");
    weir_buffer *buffer = buffer_of<double>(size);
    if (count > 2) {
        mfem::Vector other(size);
        vector_view(buffer, WEIR_WRITE).Swap(other);
        return 0;
    }
    values_come_back_from_either_side_of_mfem(buffer);
    assignment_copies_into_the_buffer(buffer);
    an_alias_writes_through(buffer);
    arrays_and_odd_sizes();
    EXPECT_OK(weir_buffer_destroy(buffer));
    EXPECT(stat_of("buffers.live") == 0);
}
