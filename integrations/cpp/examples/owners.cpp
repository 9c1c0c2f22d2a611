/* Copies an array to the device and back, with every resource in an owner. */
#include <cstdio>
#include <vector>

#include <weir/weir.hpp>

int main()
try {
    const std::size_t count = 1000;
    const std::size_t bytes = count * sizeof(double);
    std::vector<double, weir::allocator<double, WEIR_PINNED>> input(count, 2.5);
    weir::stream stream;
    weir::block<double> work(count, WEIR_DEVICE, stream.get());
    weir::buffer<double> result(count);

    weir::check(weir_memcpy_async(work.get(), input.data(), bytes, WEIR_COPY_AUTO, stream.get()));
    {
        auto out = result.write(WEIR_SIDE_DEVICE, stream.get());
        /* A kernel would go here. */
        weir::check(weir_memcpy_async(out.get(), work.get(), bytes, WEIR_COPY_AUTO, stream.get()));
    }
    auto in = result.read(WEIR_SIDE_HOST);
    return in.get()[count - 1] == 2.5 ? 0 : 1;
} catch (const std::exception &failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}
