/* replay.c: `weir replay`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/replay/findings.h"
#include "cli/replay/footprint.h"

static int explain_refusal(const trace *played, const char *conf, weir_status status)
{
    int present = 0;
    int exit_status = command_fail(status);
    if (status != WEIR_ERR_INVALID || weir_init(conf) != WEIR_OK)
        return exit_status;
    if (weir_device_count(&present) == WEIR_OK && present < played->device_count)
        command_say("the trace uses device %d; to emulate it, set backend=host,emulate.devices=%d",
                    played->device_count - 1, played->device_count);
    weir_shutdown();
    return exit_status;
}

static bool play_passes(stretch *shared, bool threads, findings *found)
{
    crew *helpers = threads ? crew_start(shared) : NULL;
    bool sound = helpers || !threads;
    figures before = {0};
    found->replay_threads = helpers ? crew_size(helpers) : 1;
    for (size_t pass = 0; sound && pass < found->passes; pass++) {
        sound = pass_play(shared, helpers, pass + 1, &found->last_pass);
        figures after = figures_of_kind(WEIR_DEVICE);
        found->driver_allocations[pass] = after.driver_allocations - before.driver_allocations;
        found->driver_frees[pass] = after.driver_frees - before.driver_frees;
        before = after;
    }
    if (helpers)
        crew_stop(helpers);
    return sound;
}

static int play(const command_arguments *arguments, findings *found)
{
    const trace *played = found->played;
    player *playing;
    weir_status status = player_open(played, arguments->conf, &playing);
    if (status != WEIR_OK)
        return explain_refusal(played, arguments->conf, status);
    stretch *shared = zeroed_array(1, sizeof *shared);
    shared->played = played;
    shared->player = playing;
    bool sound = play_passes(shared, arguments->threads && played->thread_count > 1, found);
    found->call_failed = shared->failed;
    free(shared);

    const char *backend = "";
    weir_backend_name(&backend);
    snprintf(found->backend, sizeof found->backend, "%s", backend);
    found->shares_streams = player_shares_streams(playing);
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        found->kinds[kind] = figures_of_kind(kind);
    for (size_t index = 0; index < played->arena_count; index++)
        found->arenas[index] = player_figures(playing, index);
    player_close(playing);
    return sound ? 0 : EXIT_FAILED;
}

/* A run on several threads cannot be repeated, so its figure would belong to another peak. */
static int measure_drop(const char *conf, findings *found)
{
    size_t passes = found->passes;
    while (passes > 0 && found->driver_allocations[passes - 1] == 0)
        passes--;
    if (passes == 0 || found->replay_threads > 1 || strcmp(found->backend, "host") == 0)
        return 0;
    weir_status status = footprint_measure(found->played, conf, passes, &found->free_memory_drop);
    progress_clear();
    found->has_drop = status == WEIR_OK;
    return status == WEIR_OK ? 0 : command_fail(status);
}

static void tell_what_would_fit(const findings *found)
{
    fit_text words = fit_describe(&found->fit, found->played);
    if (found->fit.need_bytes > 0)
        command_say("need: %s", words.need);
    if (found->fit.status == FIT_FOUND || found->fit.status == FIT_TOO_LONG)
        command_say("fit: %s", words.fit);
}

static int replay_trace(const command_arguments *arguments)
{
    trace played;
    if (!trace_read(arguments->files[0], &played))
        return EXIT_BAD_INPUT;
    findings found = {.played = &played,
                      .passes = arguments->passes,
                      .driver_allocations = zeroed_array(arguments->passes, sizeof(uint64_t)),
                      .driver_frees = zeroed_array(arguments->passes, sizeof(uint64_t)),
                      .arenas = zeroed_array(played.arena_count, sizeof(figures))};
    progress_clear();
    int status = play(arguments, &found);
    progress_clear();
    if (status == 0)
        status = measure_drop(arguments->conf, &found);
    if (status == 0 || found.call_failed)
        found.fit = fit_find(&played, arguments->conf, arguments->fit_sizes);
    if (found.call_failed)
        tell_what_would_fit(&found);
    if (status == 0)
        (arguments->json ? findings_print_json : findings_print_text)(&found);
    free(found.arenas);
    free(found.driver_frees);
    free(found.driver_allocations);
    trace_release(&played);
    return status;
}

const subcommand replay_command = {
    .name = "replay",
    .run = replay_trace,
    .flags = " conf fit passes threads json ",
    .wanted = "name a trace",
    .most_files = 1,
    .usage = "weir replay TRACE [--conf STRING] [--passes N] [--threads] [--fit N|all|off] [--json]",
    .help = "Plays a trace through the arenas, and fails if two live blocks overlap. It also tells what\n"
            "cudaMalloc would need, and the smallest device that fits.\n\n" CONF_HELP
            "  --passes N       plays it N times (default 1); the time is that of the last pass\n"
            "  --threads        plays the recorded threads at once, not in the order of the file\n" FIT_HELP JSON_HELP,
};
