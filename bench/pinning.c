#include "bench/pinning.h"

#include "bench/gpu.h"
#include "bench/library.h"
#include "bench/support.h"

enum {
    TURNS = 3,
    COPIES = 3
};

typedef struct {
    double allocate_ns[TURNS];
    double release_ns[TURNS];
    double copy_ns[2][TURNS * COPIES];
} samples;

static void take_turn(bool is_weir, size_t bytes, samples *times, size_t turn)
{
    void *block;
    double began = nanoseconds_now();
    if (is_weir)
        require(weir_malloc(&block, bytes, WEIR_PINNED));
    else
        gpu_check(gpu_vendor.allocate_pinned(&block, bytes), gpu_vendor.pinned_name);
    times->allocate_ns[turn] = nanoseconds_now() - began;

    for (size_t copy = 0; copy < (size_t)2 * COPIES; copy++) {
        began = nanoseconds_now();
        gpu_copy(block, bytes, copy % 2, gpu_streams[0]);
        gpu_synchronize();
        times->copy_ns[copy % 2][turn * COPIES + copy / 2] = nanoseconds_now() - began;
    }

    began = nanoseconds_now();
    if (is_weir) {
        require(weir_free(block));
        require(weir_trim());
    } else {
        gpu_check(gpu_vendor.free_pinned(block), "the plain free");
    }
    times->release_ns[turn] = nanoseconds_now() - began;
}

static pinning_figures sum_up(samples *times, size_t bytes)
{
    pinning_figures figures = {median(times->allocate_ns, TURNS), median(times->release_ns, TURNS), {0}};
    for (size_t side = 0; side < 2; side++)
        figures.bandwidth[side] = (double)bytes / median(times->copy_ns[side], (size_t)TURNS * COPIES);
    return figures;
}

pinning_result pinning_run(const char *conf, size_t bytes)
{
    samples ours;
    samples plain;
    void *block;
    require(weir_option_set("pinned.huge_pages", "on")); /* Without it, weir makes the vendor's own call. */
    require(weir_init(conf));
    for (size_t turn = 0; turn < TURNS; turn++) {
        take_turn(true, bytes, &ours, turn);
        take_turn(false, bytes, &plain, turn);
    }
    require(weir_malloc(&block, bytes + 1, WEIR_PINNED));
    size_t held = read_statistic("pinned.held_bytes");
    require(weir_shutdown());
    return (pinning_result){bytes, held, sum_up(&ours, bytes), sum_up(&plain, bytes)};
}
