/* Under the preload, the thread of release_after knows of captures and resets, so every driver can have it. */
#include <unistd.h>

#include "test/preload/any_program.h"

Test(preload_idle, memory_goes_back_only_once_the_capture_has_ended)
{
    program_start("preload.wait=off");
    void *stream = gpu_stream();
    gpu_free_foreign(gpu_take_foreign(64 * MIB, WEIR_DEVICE));
    gpu_begin_capture(stream);
    assert_ok(weir_option_set("device.release_after", "1ms"));
    usleep(30000);
    cr_assert_geq(stat_of("device.held_bytes"), 64 * MIB);
    cr_assert(gpu_end_capture(stream));
    for (unsigned naps = 0; stat_of("device.held_bytes") >= 64 * MIB; naps++) {
        cr_assert_lt(naps, 20000);
        usleep(1000);
    }
    gpu_finish();
}
