/* replay.c: `weir replay`. Calls go to the default stream in the order of the file. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/trace.h"
#include "cli/command.h"
#include "cli/replay/overlap.h"

typedef struct {
    workload work;
    void **blocks;    /* By slot. */
    void **addresses; /* By call. */
    uint64_t *driver_allocations;
    uint64_t peak_held_bytes;
    double ns_per_call;
    const char *backend;
} replay;

static int play_pass(replay *self, size_t pass)
{
    const workload *work = &self->work;
    double began = nanoseconds_now();
    for (size_t index = 0; index < work->count; index++) {
        const workload_call *call = &work->calls[index];
        void **block = &self->blocks[call->slot];
        weir_status status =
            call->frees ? weir_free_async(*block, NULL) : weir_malloc_async(block, call->bytes, WEIR_DEVICE, NULL);
        if (status != WEIR_OK) {
            fprintf(stderr, "weir: call %zu of pass %zu failed: %s\n", index + 1, pass + 1, weir_last_error());
            return EXIT_FAILED;
        }
        self->addresses[index] = *block;
    }
    self->ns_per_call = work->count ? (nanoseconds_now() - began) / (double)work->count : 0;

    size_t culprit = overlap_find(work, self->addresses);
    if (culprit == work->count)
        return 0;
    fprintf(stderr, "weir: call %zu of pass %zu got %zu bytes at %p, which overlap a live block; please report this\n",
            culprit + 1, pass + 1, work->calls[culprit].bytes, self->addresses[culprit]);
    return EXIT_FAILED;
}

static int play(replay *self, const command_arguments *arguments)
{
    uint64_t before = 0;
    weir_status status = weir_init(arguments->conf);
    if (status == WEIR_OK)
        status = weir_backend_name(&self->backend);
    for (size_t pass = 0; status == WEIR_OK && pass < arguments->passes; pass++) {
        uint64_t after = 0;
        if (play_pass(self, pass) != 0)
            return EXIT_FAILED;
        status = weir_stat("device.driver_allocations", &after);
        self->driver_allocations[pass] = after - before;
        before = after;
    }
    if (status == WEIR_OK)
        status = weir_stat("device.peak_held_bytes", &self->peak_held_bytes);
    return status == WEIR_OK ? 0 : command_fail(status);
}

static void print_driver_allocations(const replay *self, size_t passes)
{
    for (size_t pass = 0; pass < passes; pass++)
        printf("%s%" PRIu64, pass ? ", " : "", self->driver_allocations[pass]);
}

static void print_json(const replay *self, size_t passes)
{
    printf("{\"backend\": \"%s\", \"calls\": %zu, \"peak_live_bytes\": %zu, \"peak_held_bytes\": %" PRIu64
           ", \"ns_per_call\": %.1f, \"driver_allocations\": [",
           self->backend, self->work.count, self->work.peak_live_bytes, self->peak_held_bytes, self->ns_per_call);
    print_driver_allocations(self, passes);
    puts("]}");
}

static void print_text(const replay *self, size_t passes)
{
    double live = (double)self->work.peak_live_bytes;
    double held = (double)self->peak_held_bytes;
    printf("backend             %s\n", self->backend);
    printf("calls in a pass     %zu, with no overlap\n", self->work.count);
    printf("peak live           %.1f MiB\n", live / (1 << 20));
    printf("peak held           %.1f MiB", held / (1 << 20));
    if (live > 0)
        printf(" (%.3f times live)", held / live);
    printf("\ntime of a call      %.1f ns in pass %zu\n", self->ns_per_call, passes);
    printf("driver allocations  ");
    print_driver_allocations(self, passes);
    putchar('\n');
}

static int replay_trace(const command_arguments *arguments)
{
    replay self = {0};
    if (!trace_read(arguments->files[0], &self.work))
        return EXIT_BAD_INPUT;
    self.blocks = resize_array(NULL, self.work.slots, sizeof(void *));
    self.addresses = resize_array(NULL, self.work.count, sizeof(void *));
    self.driver_allocations = resize_array(NULL, arguments->passes, sizeof(uint64_t));

    int status = play(&self, arguments);
    if (status == 0)
        (arguments->json ? print_json : print_text)(&self, arguments->passes);
    weir_shutdown();
    free(self.driver_allocations);
    free(self.addresses);
    free(self.blocks);
    workload_release(&self.work);
    return status;
}

const subcommand replay_command = {
    .name = "replay",
    .run = replay_trace,
    .flags = " conf passes json ",
    .wanted = "name a trace",
    .most_files = 1,
    .usage = "weir replay TRACE [--conf STRING] [--passes N] [--json]",
    .help = "Plays an allocation log through the arenas, and fails if two live blocks overlap.\n\n" CONF_HELP
            "  --passes N       plays it N times (default 1); the time is that of the last pass\n" JSON_HELP,
};
