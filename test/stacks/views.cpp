// Tells the real Kokkos of device memory as its CudaSpace does, since Debian's build has only the host's space.
#include <impl/Kokkos_Profiling.hpp>

#include "test/stacks/device.h"

// As in Kokkos_Core.hpp, which takes ten times as long to compile.
namespace Kokkos
{
void initialize(int &count, char *words[]);
void finalize();
} // namespace Kokkos

static void make_view(const char *name, size_t bytes)
{
    void *ptr = nullptr;
    cuMemAlloc_v2(&ptr, bytes + 128);
    Kokkos::Profiling::allocateData(Kokkos::Profiling::make_space_handle("Cuda"), name, static_cast<char *>(ptr) + 128,
                                    bytes);
}

int main(int count, char **words)
{
    Kokkos::initialize(count, words);
    Kokkos::Profiling::allocateData(Kokkos::Profiling::make_space_handle("Host"), "mirror", &count, sizeof count);
    if (start_device(0))
        return 2;
    make_view("atom:x", 3 * MIB);
    Kokkos::Profiling::pushRegion("neighbours");
    make_view("bins", 5 * MIB);
    Kokkos::Profiling::popRegion();
    make_view("atom:f", 2 * MIB);
    Kokkos::finalize();
}
