#include "bench/pass.h"

#include <stdlib.h>
#include <string.h>

#include "bench/process.h"
#include "bench/support.h"
#include "bench/team.h"

enum {
    /* Asking for the free memory is slow. Only a call that got memory from the driver lowers it, and none is this fast.
     */
    LEAST_GROWTH_NS = 5000
};

typedef struct {
    const race_pass *pass;
    void **blocks[GPU_STREAMS];
} playing;

static void queue_work(course_work work, void *ptr, size_t bytes, void *home, void *other)
{
    if (work == WORK_LAUNCH)
        gpu_touch(ptr, home);
    else if (work == WORK_COPY)
        gpu_copy(ptr, bytes, true, home);
    else
        gpu_produce_and_consume(ptr, home, other);
}

static void note_call(const race_pass *pass, size_t number, double ns, bool may_be_fullest)
{
    if (pass->call_times)
        pass->call_times[number] = ns;
    if (pass->least_free_bytes && may_be_fullest) {
        size_t free_bytes = gpu_free_bytes();
        if (free_bytes < *pass->least_free_bytes)
            *pass->least_free_bytes = free_bytes;
    }
}

static inline __attribute__((always_inline)) void play(const playing *self, size_t thread, bool watched)
{
    const race_pass *pass = self->pass;
    const course_plan plan = pass->course->plan;
    const weir_bench_peer peer = *pass->calls;
    const workload *work = &pass->course->threads[thread];
    void *home = pass->on_default_stream || plan.streams == STREAMS_DEFAULT
                     ? NULL
                     : gpu_streams[plan.streams == STREAMS_SHARED ? 0 : thread];
    void *other = plan.streams == STREAMS_CROSSING ? gpu_streams[1] : home;
    const bool frees_elsewhere = other != home && peer.free_elsewhere;
    void **blocks = self->blocks[thread];
    size_t number = thread * work->count;
    size_t live = 0;
    bool peaked = false;
    for (const workload_call *call = work->calls, *end = call + work->count; call < end; call++) {
        double began = watched ? nanoseconds_now() : 0;
        if (!call->frees) {
            if (!(blocks[call->slot] = peer.allocate(call->bytes, home)))
                process_fail("it gave NULL for %zu bytes", call->bytes);
        } else if (frees_elsewhere) {
            peer.free_elsewhere(blocks[call->slot], call->bytes, home, other);
        } else {
            peer.free(blocks[call->slot], call->bytes, other);
        }
        if (watched) {
            double ns = nanoseconds_now() - began;
            live = call->frees ? live - call->bytes : live + call->bytes;
            bool first_at_peak = !peaked && live == work->peak_live_bytes;
            peaked |= first_at_peak;
            note_call(pass, number++, ns, first_at_peak || (!call->frees && ns >= LEAST_GROWTH_NS));
        }
        if (plan.work != WORK_NONE && !call->frees)
            queue_work(plan.work, blocks[call->slot], call->bytes, home, other);
    }
    if (plan.work != WORK_NONE)
        gpu_synchronize();
}

static void play_freely(void *self, size_t thread)
{
    play(self, thread, false);
}

static void play_watched(void *self, size_t thread)
{
    play(self, thread, true);
}

double pass_run(const race_pass *pass)
{
    const race_course *course = pass->course;
    playing self = {.pass = pass};
    for (size_t thread = 0; thread < course->plan.thread_count; thread++) {
        size_t slots = course->threads[thread].slots;
        self.blocks[thread] = memset(resize_array(NULL, slots, sizeof(void *)), 0, slots * sizeof(void *));
    }
    bool watched = pass->call_times || pass->least_free_bytes;
    double ns = team_run(course->plan.thread_count, watched ? play_watched : play_freely, &self);
    gpu_synchronize();
    if (gpu_spoilt_blocks() > 0)
        process_fail("%u blocks were handed out again while a kernel still used them", gpu_spoilt_blocks());
    for (size_t thread = 0; thread < GPU_STREAMS; thread++)
        free(self.blocks[thread]);
    return ns / (double)course->threads[0].count;
}
