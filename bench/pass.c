#include "bench/pass.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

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
    _Atomic(void *) *blocks[WORKLOAD_THREADS];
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

/* Leaves the allocator empty, by making the later frees of the blocks that are live. */
static __attribute__((cold)) void run_out(const playing *self, const workload_call *failed)
{
    const race_pass *pass = self->pass;
    const workload *work = &pass->course->threads[0];
    if (!pass->ran_out)
        process_fail("it gave NULL for %zu bytes", failed->bytes);
    *pass->ran_out = true;
    for (const workload_call *call = failed; call < work->calls + work->count; call++) {
        void *block = call->frees ? atomic_exchange(&self->blocks[0][call->slot], NULL) : NULL;
        if (block)
            pass->calls->free(block, call->bytes, pass->on_default_stream ? NULL : gpu_streams[call->home]);
    }
}

static size_t calls_before(const race_course *course, size_t thread)
{
    size_t calls = 0;
    while (thread-- > 0)
        calls += course->threads[thread].count;
    return calls;
}

static inline __attribute__((always_inline)) void play(const playing *self, size_t thread, bool watched, bool recorded)
{
    const race_pass *pass = self->pass;
    const course_plan plan = pass->course->plan;
    const weir_bench_peer peer = *pass->calls;
    const workload *work = &pass->course->threads[thread];
    void *home = pass->on_default_stream || plan.streams == STREAMS_DEFAULT
                     ? NULL
                     : gpu_streams[plan.streams == STREAMS_SHARED ? 0 : thread];
    void *other = plan.streams == STREAMS_CROSSING ? gpu_streams[1] : home;
    _Atomic(void *) *blocks = self->blocks[recorded ? 0 : thread];
    size_t number = calls_before(pass->course, thread);
    size_t live = 0;
    bool peaked = false;
    for (const workload_call *call = work->calls, *end = call + work->count; call < end; call++) {
        void *block;
        /* Acquiring pairs with the release below, by which a block passes between the threads of a trace. */
        while (((block = atomic_load_explicit(&blocks[call->slot], memory_order_acquire)) != NULL) != call->frees &&
               recorded)
            sched_yield();
        if (recorded) {
            home = gpu_streams[call->home];
            other = gpu_streams[call->stream];
        }
        double began = watched ? nanoseconds_now() : 0;
        if (call->frees) {
            if (other != home && peer.free_elsewhere)
                peer.free_elsewhere(block, call->bytes, home, other);
            else
                peer.free(block, call->bytes, other);
            block = NULL;
        } else if (!(block = peer.allocate(call->bytes, home))) {
            run_out(self, call);
            return;
        }
        double ns = watched ? nanoseconds_now() - began : 0;
        atomic_store_explicit(&blocks[call->slot], block, memory_order_release);
        if (watched) {
            live = call->frees ? live - call->bytes : live + call->bytes;
            bool first_at_peak = !peaked && live == work->peak_live_bytes;
            peaked |= first_at_peak;
            note_call(pass, number++, ns, first_at_peak || (!call->frees && ns >= LEAST_GROWTH_NS));
        }
        if (plan.work != WORK_NONE && !call->frees)
            queue_work(plan.work, block, call->bytes, home, other);
    }
    if (plan.work != WORK_NONE)
        gpu_synchronize();
}

static void play_freely(void *data, size_t thread)
{
    const playing *self = data;
    if (self->pass->course->plan.streams == STREAMS_RECORDED)
        play(self, thread, false, true);
    else
        play(self, thread, false, false);
}

static void play_watched(void *data, size_t thread)
{
    const playing *self = data;
    play(self, thread, true, self->pass->course->plan.streams == STREAMS_RECORDED);
}

double pass_run(const race_pass *pass)
{
    const race_course *course = pass->course;
    playing self = {.pass = pass};
    for (size_t thread = 0; thread < course->plan.thread_count; thread++)
        self.blocks[thread] = zeroed_array(course->threads[thread].slots, sizeof **self.blocks);
    bool watched = pass->call_times || pass->least_free_bytes;
    double ns = team_run(course->plan.thread_count, watched ? play_watched : play_freely, &self);
    gpu_synchronize();
    if (gpu_spoilt_blocks() > 0)
        process_fail("%u blocks were handed out again while a kernel still used them", gpu_spoilt_blocks());
    for (size_t thread = 0; thread < WORKLOAD_THREADS; thread++)
        free(self.blocks[thread]);
    return ns / course_calls_of_a_thread(course);
}
