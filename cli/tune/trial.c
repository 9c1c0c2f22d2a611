#include "cli/tune/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/replay/player.h"
#include "cli/replay/scramble.h"

enum {
    CALLS_BETWEEN_CHECKS = 1024,
    WORK_OF_A_SHEDDING_CALL = 6, /* In warm calls. */
    NANOSECONDS_OF_A_SLOW_CALL = 300
};

/* Equal sizes stay equal, as they would in the program. */
static double factor_for(const trial *planned, uint64_t bytes)
{
    trial_sizes sizes = planned->sizes;
    if (sizes == SIZES_SMALLER && planned->prices && planned->prices->margin > 0)
        return 1 + planned->prices->margin;
    if (sizes == SIZES_LARGER || sizes == SIZES_SMALLER)
        return sizes == SIZES_LARGER ? 1 + TRIAL_SPREAD : 1 - TRIAL_SPREAD;
    return 1 + TRIAL_SPREAD * ((double)(scramble(bytes + sizes) >> 32) / (1U << 31) - 1);
}

static weir_status make_call(const trial *planned, player *playing, trace_call call)
{
    if (call.action == TRACE_SYNCHRONIZE || call.action == TRACE_WAIT || trace_action_stands_alone(call.action))
        return player_make(playing, &call);
    if (planned->one_kind && planned->played->arenas[call.arena].kind != planned->kind)
        return WEIR_OK;
    if (planned->sizes != SIZES_RECORDED && (call.action == TRACE_ALLOCATE || call.action == TRACE_RESIZE))
        call.bytes = (uint64_t)((double)call.bytes * factor_for(planned, call.bytes) + 0.5);
    return player_make(playing, &call);
}

double trial_driver_time(figures taken)
{
    double moved_pages = (double)taken.moved_bytes / DRIVER_PAGE;
    return (double)taken.driver_allocations + moved_pages * MICROSECONDS_TO_MOVE_A_PAGE / MICROSECONDS_TO_CREATE_A_PAGE;
}

double trial_cost(const trial_prices *prices, figures taken)
{
    return prices->per_byte * (double)taken.peak_held_bytes + prices->per_driver_allocation * trial_driver_time(taken);
}

static bool is_hopeless(const trial *planned)
{
    figures taken = figures_of_kind(planned->kind);
    uint64_t unavoidable = (uint64_t)((double)planned->played->peak_live_bytes[planned->kind] * (1 - TRIAL_SPREAD));
    if (taken.peak_held_bytes < unavoidable)
        taken.peak_held_bytes = unavoidable;
    return trial_cost(planned->prices, taken) > planned->prices->allowance;
}

static trial_result play(const trial *planned)
{
    clock_t began = clock();
    player *playing;
    trial_result result = {.status = player_open(planned->played, NULL, &playing), .work = WORK_OF_A_START};
    if (result.status != WEIR_OK)
        return result;
    size_t index = 0;
    for (; result.status == WEIR_OK && !result.given_up && index < planned->played->call_count; index++) {
        if (index % CALLS_BETWEEN_CHECKS == 0) {
            progress_show(planned->task, planned->done);
            result.given_up = planned->prices && is_hopeless(planned);
        }
        result.status = make_call(planned, playing, planned->played->calls[index]);
    }
    result.work += index * (planned->sheds ? WORK_OF_A_SHEDDING_CALL : 1);
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        result.kinds[kind] = figures_of_kind(kind);
        result.work += figures_work(result.kinds[kind]);
    }
    player_close(playing);
    double timed = (double)(clock() - began) * (1e9 / CLOCKS_PER_SEC) / NANOSECONDS_OF_A_SLOW_CALL;
    result.work = timed > (double)result.work ? (uint64_t)timed : result.work;
    return result;
}

FILE *trial_open_file(void)
{
    char path[48];
    int descriptor = memfd_create("weir-tune", MFD_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file) {
        perror("weir: cannot make a file in memory");
        exit(EXIT_FAILED);
    }
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    setenv("WEIR_CONF_FILE", path, 1);
    return file;
}

void trial_close_file(FILE *file)
{
    unsetenv("WEIR_CONF_FILE");
    fclose(file);
}

trial_result trial_run(const trial *planned)
{
    FILE *file = *planned->conf ? trial_open_file() : NULL;
    for (const char *at = planned->conf; file && *at; at++)
        fputc(*at == ',' ? '\n' : *at, file);
    if (file)
        fflush(file);
    setenv("WEIR_CONF", planned->machine, 1);
    trial_result result = play(planned);
    unsetenv("WEIR_CONF");
    if (file)
        trial_close_file(file);
    return result;
}
