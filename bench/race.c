#include "bench/race.h"

#include <stdlib.h>
#include <unistd.h>

#include "bench/library.h"
#include "bench/pass.h"
#include "bench/process.h"
#include "bench/support.h"

enum {
    MOST_WARM_PASSES = 9,
    WEIGHED_PASSES = 4,
    FITTED_PASSES = 2,
    SETTLED_BYTES_PER_MICROSECOND = 200000,
    FIRST_BLOCK_BYTES = 4 << 20
};

/* A slow allocator gets fewer passes. Fewer can only lower what it is seen to hold. */
#define SHORT_RACE_NS 0.3e9
#define SLOW_PASS_NS 0.2e9
#define LONG_RACE_NS 1e9

typedef struct {
    const race_entry *entry;
    race_pass pass;
    weir_bench_setup setup;
    size_t free_bytes_at_start;
    size_t least_free_bytes;
} attempt;

static void fail(const char *reason)
{
    process_fail("%s", reason);
}

static bool is_weighed(const race_entry *entry)
{
    return course_live_bytes(entry->course) > 0 && (gpu_is_present() || entry->runner.role == PEER_WEIR);
}

/* Returns the time that the allocator took to open. */
static double begin(attempt *self, const race_entry *entry)
{
    *self = (attempt){
        .entry = entry,
        .pass = {peer_load(&entry->runner), entry->course, .on_default_stream = entry->runner.on_default_stream},
        .setup = {entry->course->plan.memory, fail}};
    peers_configure(entry->conf, course_live_bytes(entry->course), entry->may_run_out);
    self->free_bytes_at_start = self->least_free_bytes = gpu_is_present() ? gpu_free_bytes() : 0;
    double began = nanoseconds_now();
    self->pass.calls->open(&self->setup);
    return nanoseconds_now() - began;
}

/* A large allocation is slow just after much memory went back to the driver, and the next peer must not pay for that.
 */
static void finish(const attempt *self)
{
    process_allow(PROCESS_PATIENCE_SECONDS);
    size_t free_bytes = gpu_is_present() ? gpu_free_bytes() : 0;
    self->pass.calls->close();
    size_t now_free = gpu_is_present() ? gpu_free_bytes() : 0;
    if (now_free > free_bytes)
        usleep((useconds_t)((now_free - free_bytes) / SETTLED_BYTES_PER_MICROSECOND));
}

/* The most that the device's free memory has fallen. With no device there is only weir's own count. */
static size_t peak_held_bytes(attempt *self)
{
    if (!is_weighed(self->entry))
        return 0;
    if (!gpu_is_present())
        return read_statistic("device.peak_held_bytes");
    size_t free_bytes = gpu_free_bytes();
    if (free_bytes < self->least_free_bytes)
        self->least_free_bytes = free_bytes;
    return self->free_bytes_at_start - self->least_free_bytes;
}

static double run_pass(const attempt *self)
{
    process_allow(self->entry->pass_seconds);
    return pass_run(&self->pass);
}

static uint64_t count_driver_allocations(const race_entry *entry)
{
    static const char *const names[] = {[WEIR_BENCH_DEVICE] = "device.driver_allocations",
                                        [WEIR_BENCH_PINNED] = "pinned.driver_allocations",
                                        [WEIR_BENCH_MANAGED] = "managed.driver_allocations"};
    return entry->runner.role == PEER_WEIR ? read_statistic(names[entry->course->plan.memory]) : 0;
}

static race_result time_passes(attempt *self, const race_entry *entry)
{
    double calls = course_calls_of_a_thread(entry->course);
    double times[MOST_WARM_PASSES];
    race_result result = {.cold_ns = begin(self, entry) / calls};
    result.cold_ns += run_pass(self);
    double spent = 0;
    unsigned count = 0;
    while (count < MOST_WARM_PASSES && spent < (count < 3 ? LONG_RACE_NS : SHORT_RACE_NS)) {
        peak_held_bytes(self);
        uint64_t before = count_driver_allocations(entry);
        times[count] = run_pass(self);
        spent += times[count] * calls;
        if (++count <= 3)
            result.fourth_pass_allocations = count_driver_allocations(entry) - before;
    }
    result.warm_passes = count;
    result.median_ns = median(times, count);
    result.least_ns = times[0];
    result.most_ns = times[count - 1];
    return result;
}

static double measure_tail(attempt *self)
{
    size_t calls = course_calls(self->entry->course);
    double *times = self->pass.call_times = resize_array(NULL, calls, sizeof *times);
    run_pass(self);
    self->pass.call_times = NULL;
    median(times, calls);
    double tail = times[calls - 1 - calls / 1000];
    free(times);
    return tail;
}

/* The same kernels, all on one stream and one block. */
static double time_serial_pipeline(const attempt *self)
{
    size_t calls = self->entry->course->threads[0].count;
    size_t bytes = self->entry->course->plan.pair_bytes;
    void *block = self->pass.calls->allocate(bytes, gpu_streams[0]);
    gpu_synchronize();
    double began = nanoseconds_now();
    for (size_t call = 0; call < calls; call += 2)
        gpu_produce_and_consume(block, gpu_streams[0], gpu_streams[0]);
    gpu_synchronize();
    double ns = (nanoseconds_now() - began) / (double)calls;
    self->pass.calls->free(block, bytes, gpu_streams[0]);
    gpu_synchronize();
    return ns;
}

/* A fresh allocator is watched call by call, since it may give memory back before a pass ends. */
static void weigh(race_entry entry, race_result *result)
{
    attempt self;
    bool is_slow = result->median_ns * course_calls_of_a_thread(entry.course) > SLOW_PASS_NS;
    const race_course in_order = course_in_order(entry.course);
    entry.course = &in_order;
    begin(&self, &entry);
    self.pass.least_free_bytes = gpu_is_present() ? &self.least_free_bytes : NULL;
    for (int pass = 0; pass < (is_slow ? 1 : WEIGHED_PASSES); pass++) {
        run_pass(&self);
        size_t held = peak_held_bytes(&self);
        if (pass == 0)
            result->first_pass_held_bytes = held;
        if (held > result->held_bytes)
            result->held_bytes = held;
    }
    finish(&self);
}

race_result race_time(const race_entry *entry)
{
    attempt self;
    race_result result = time_passes(&self, entry);
    finish(&self);
    return result;
}

race_result race_run(const race_entry *entry)
{
    attempt self;
    race_result result = time_passes(&self, entry);
    result.tail_ns = measure_tail(&self);
    /* Threads that run freely have another live peak than the recorded one. */
    result.held_bytes = entry->course->plan.thread_count == 1 ? peak_held_bytes(&self) : 0;
    if (entry->course->plan.work == WORK_PIPELINE)
        result.overlap = time_serial_pipeline(&self) / result.median_ns;
    finish(&self);
    if (is_weighed(entry))
        weigh(*entry, &result);
    return result;
}

bool race_fits(race_entry entry, size_t device_bytes)
{
    attempt self;
    bool ran_out = false;
    const race_course in_order = course_in_order(entry.course);
    entry.course = &in_order;
    entry.may_run_out = true;
    gpu_leave_free(device_bytes);
    begin(&self, &entry);
    self.pass.ran_out = &ran_out;
    for (int pass = 0; pass < FITTED_PASSES && !ran_out; pass++)
        run_pass(&self);
    self.pass.calls->close();
    return !ran_out;
}

bool race_warm_up(const race_entry *entry)
{
    attempt self;
    begin(&self, entry);
    void *block = self.pass.calls->allocate(FIRST_BLOCK_BYTES, gpu_streams[0]);
    if (!block)
        process_fail("it gave NULL for %d bytes", FIRST_BLOCK_BYTES);
    if (entry->runner.is_guest && read_statistic("device.peak_held_bytes") == 0)
        process_fail("the preload did not pool its block");
    bool exported = gpu_is_present() && self.setup.memory == WEIR_BENCH_DEVICE && gpu_can_export(block);
    if (gpu_is_present() && self.setup.memory == WEIR_BENCH_DEVICE) {
        gpu_touch(block, gpu_streams[0]);
        gpu_produce_and_consume(block, gpu_streams[0], gpu_streams[0]);
    } else if (gpu_is_present() && self.setup.memory == WEIR_BENCH_PINNED) {
        gpu_copy(block, FIRST_BLOCK_BYTES, true, gpu_streams[0]);
    }
    self.pass.calls->free(block, FIRST_BLOCK_BYTES, gpu_streams[0]);
    gpu_synchronize();
    finish(&self);
    return exported;
}
