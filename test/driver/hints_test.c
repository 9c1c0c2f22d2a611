/* Hints for managed memory on a device that has no concurrent access, as under WSL. */
#include "test/driver/shared.h"
#include "test/fake/fake.h"

Test(hints, without_concurrent_access_a_prefetch_does_nothing_and_placement_is_refused)
{
    fake_gpu.lacks_concurrent_access = true;
    start_backend();
    char *block = take(MIB, WEIR_MANAGED);
    cr_assert_eq(cu.cuMemPrefetchAsync((uintptr_t)block, MIB, 0, NULL), CUDA_ERROR_INVALID_DEVICE);
    assert_ok(weir_prefetch(block, MIB, 0, NULL));
    assert_ok(weir_prefetch(block, MIB, WEIR_CPU, NULL));
    cr_assert_eq(gpu_hint_of(block, MIB, GPU_LAST_PREFETCH), GPU_NOWHERE);
    assert_fails(weir_advise(block, MIB, WEIR_ADVISE_PREFERRED_LOCATION, 0), WEIR_ERR_UNSUPPORTED, "concurrent");
    assert_fails(weir_advise(block, MIB, WEIR_ADVISE_ACCESSED_BY, 0), WEIR_ERR_UNSUPPORTED, "concurrent");
    assert_ok(weir_advise(block, MIB, WEIR_ADVISE_PREFERRED_LOCATION, WEIR_CPU));
    assert_ok(weir_advise(block, MIB, WEIR_ADVISE_READ_MOSTLY, 0));
    gpu_finish();
}
