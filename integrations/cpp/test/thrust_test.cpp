/* Built with Thrust's serial device system, whose "device" is the host. */
#include <thrust/sequence.h>

#include <weir/thrust.hpp>

#include "expect.hpp"

namespace
{

void vectors_live_in_weir_and_are_freed_with_no_stream()
{
    {
        weir::device_vector<int> values(1 << 20);
        thrust::sequence(values.begin(), values.end());
        weir::device_vector<int> copy = values;
        EXPECT(copy[12345] == 12345);
        EXPECT(stat_of("device.live_bytes") == 8 << 20);
    }
    EXPECT(stat_of("device.pending_bytes") == 8 << 20);
    EXPECT(throws<std::bad_alloc>("device.limit", [] { weir::device_vector<int> values(1 << 25); }));
}

void a_resource_takes_an_arena()
{
    weir::arena arena("shared", WEIR_MANAGED);
    weir::thrust_resource resource(arena);
    thrust::device_vector<int, thrust::mr::allocator<int, weir::thrust_resource>> values(100, 7, &resource);
    EXPECT(stat_of("arena.shared.live_bytes") == 400);
    EXPECT(throws<weir::error>("pageable", [] { weir::thrust_resource pageable(WEIR_HOST); }));
}

} // namespace

int main()
{
    return run_tests([] {
        vectors_live_in_weir_and_are_freed_with_no_stream();
        a_resource_takes_an_arena();
    });
}
