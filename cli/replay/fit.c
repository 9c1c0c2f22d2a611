#include "cli/replay/fit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/support.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/replay/figures.h"
#include "cli/replay/ladder.h"
#include "cli/replay/player.h"
#include "lib/base/utf8.h"

enum {
    /* cudaMalloc packs blocks up to this size into shared pages. */
    LARGEST_PACKED_BLOCK = 1 << 20,
    PACKING_STEP = 512,

    PASSES = 2,
    STEPS_IN_A_NEED = 100,
    AMPLE_NEEDS = 8,
    CALLS_BETWEEN_PROGRESS = 1 << 16,

    /* These bound a search for which the user gave no number of sizes. */
    MOST_CALLS = 1000000,
    WORK_BOUND = 30000000,
    LEAST_SIZES = 8
};

#define LEAST_AMPLE_DEVICE (UINT64_C(80) << 30)

static uint64_t round_up(uint64_t bytes, uint64_t step)
{
    return (bytes + step - 1) / step * step;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

typedef struct {
    uint64_t paged;
    uint64_t packed;
} driver_use;

static driver_use use_of_block(uint64_t bytes)
{
    return bytes > LARGEST_PACKED_BLOCK ? (driver_use){.paged = round_up(bytes, DRIVER_PAGE)}
                                        : (driver_use){.packed = round_up(bytes, PACKING_STEP)};
}

uint64_t fit_need(const trace *played)
{
    uint64_t *sizes = zeroed_array(played->slot_count, sizeof *sizes);
    driver_use *devices = zeroed_array((size_t)played->device_count, sizeof *devices);
    uint64_t need = 0;
    for (size_t index = 0; index < played->call_count; index++) {
        const trace_call *call = &played->calls[index];
        bool frees = call->action == TRACE_FREE || call->action == TRACE_FREE_IDLE;
        bool requests = call->action == TRACE_ALLOCATE || call->action == TRACE_RESIZE;
        if (!(frees || requests) || played->arenas[call->arena].kind != WEIR_DEVICE)
            continue;
        driver_use *device = &devices[played->arenas[call->arena].device];
        driver_use before = use_of_block(sizes[call->slot]);
        sizes[call->slot] = frees ? 0 : call->bytes;
        driver_use after = use_of_block(sizes[call->slot]);
        device->paged += after.paged - before.paged;
        device->packed += after.packed - before.packed;
        need = larger(need, device->paged + round_up(device->packed, DRIVER_PAGE));
    }
    free(devices);
    free(sizes);
    return need;
}

typedef struct {
    const trace *played;
    const char *conf;
    char *machine; /* WEIR_CONF, but for the device's size. */
    fit found;
    uint64_t step;
    uint64_t ample_bytes;
    size_t most_sizes;
    figures taken; /* By the last replay. */
} search;

static weir_status play_pass(const trace *played, player *playing)
{
    for (size_t index = 0; index < played->call_count; index++) {
        if (index % CALLS_BETWEEN_PROGRESS == 0)
            progress_show("finding the smallest device", -1);
        weir_status status = player_step(playing, index);
        if (status != WEIR_OK)
            return status;
    }
    return player_rewind(playing);
}

static bool completes_on(search *self, uint64_t bytes)
{
    char capacity[48];
    player *playing;
    snprintf(capacity, sizeof capacity, "emulate.capacity=%" PRIu64, bytes);
    command_join_variable("WEIR_CONF", self->machine, ",", capacity);
    self->found.sizes_tried++;
    weir_status status = player_open(self->played, self->conf, &playing);
    for (int pass = 0; status == WEIR_OK && pass < PASSES; pass++)
        status = play_pass(self->played, playing);
    if (status != WEIR_OK)
        weir_format(self->found.failure, sizeof self->found.failure, "%s", weir_last_error());
    if (playing) {
        self->taken = figures_of_kind(WEIR_DEVICE);
        player_close(playing);
    }
    return status == WEIR_OK;
}

/* Rung 1 is the need, so that rung 0 can stand for too small. */
static uint64_t size_of_rung(const search *self, uint64_t rung)
{
    return smaller((self->found.need_bytes + (rung - 1) * self->step) / DRIVER_PAGE * DRIVER_PAGE, self->ample_bytes);
}

static uint64_t rung_of_size(const search *self, uint64_t bytes)
{
    return 1 + round_up(larger(bytes, self->found.need_bytes) - self->found.need_bytes, self->step) / self->step;
}

static rung_outcome try_rung(void *context, uint64_t rung)
{
    search *self = context;
    if (self->found.sizes_tried >= self->most_sizes)
        return RUNG_UNTRIED;
    return completes_on(self, size_of_rung(self, rung)) ? RUNG_FITS : RUNG_FAILS;
}

/* With too few sizes left for every step, half of them go on even strides and half on closing in. */
static uint64_t descend(search *self, uint64_t low, uint64_t high)
{
    uint64_t left = self->most_sizes - self->found.sizes_tried;
    uint64_t strides = larger(left / 2, 2);
    self->found.exhaustive = high - low - 1 <= left;
    uint64_t stride = self->found.exhaustive ? 1 : round_up(high - low, strides) / strides;
    return ladder_descend((ladder){try_rung, self, stride, strides > 4 ? 4 : 2}, low, high);
}

/* It follows the replay with ample room. Any device under that replay's held peak places blocks otherwise, and may
 * fail. */
static void narrow(search *self)
{
    uint64_t need = self->found.need_bytes;
    uint64_t ample = rung_of_size(self, self->ample_bytes);
    uint64_t start = larger(2 * need, smaller(self->taken.peak_held_bytes, AMPLE_NEEDS * need));
    uint64_t high = smaller(rung_of_size(self, start), ample);
    uint64_t low = 0;
    /* Headroom, or a limit that is a share of the device, asks for more than is held. */
    for (rung_outcome outcome; high < ample && (outcome = try_rung(self, high)) != RUNG_FITS;) {
        low = outcome == RUNG_FAILS ? high : low;
        high = smaller(rung_of_size(self, 2 * size_of_rung(self, high)), ample);
    }
    self->found.ceiling_bytes = size_of_rung(self, high);
    self->found.bytes = size_of_rung(self, descend(self, low, high));
}

static void run_search(search *self)
{
    uint64_t need = smaller(self->found.need_bytes, PLAYER_LARGEST_DEVICE);
    self->step = larger(round_up(need, STEPS_IN_A_NEED) / STEPS_IN_A_NEED, DRIVER_PAGE);
    self->ample_bytes = smaller(larger(AMPLE_NEEDS * need, LEAST_AMPLE_DEVICE), PLAYER_LARGEST_DEVICE);
    if (!completes_on(self, self->ample_bytes)) {
        self->found.status = FIT_NONE;
        self->found.ceiling_bytes = self->ample_bytes;
        return;
    }
    if (self->most_sizes == FIT_SIZES_AUTO) {
        uint64_t work = WORK_OF_A_START + PASSES * self->played->call_count + figures_work(self->taken);
        self->most_sizes = larger(WORK_BOUND / work, LEAST_SIZES);
    }
    narrow(self);
}

fit fit_find(const trace *played, const char *conf, size_t sizes)
{
    search self = {.played = played, .conf = conf, .most_sizes = sizes, .found.need_bytes = fit_need(played)};
    if (self.found.need_bytes == 0)
        self.found.status = FIT_NO_BLOCKS;
    else if (sizes == FIT_SIZES_OFF)
        self.found.status = FIT_OFF;
    else if (sizes == FIT_SIZES_AUTO && played->call_count > MOST_CALLS)
        self.found.status = FIT_TOO_LONG;
    if (self.found.status != FIT_FOUND)
        return self.found;

    char *users = command_save_options();
    command_force_options("backend=host,init=lazy");
    char *options = command_join(played->program_options, ",", conf);
    char *timeless = player_timeless_options(options);
    self.machine = command_join(getenv("WEIR_CONF"), ",", timeless);
    run_search(&self);
    progress_clear();
    command_restore_options(users);
    free(self.machine);
    free(timeless);
    free(options);
    return self.found;
}

static double ratio_of(const fit *self)
{
    return (double)self->bytes / (double)self->need_bytes;
}

/* Both figures are whole pages, so mebibytes give them exactly, in a form that --capacity takes. */
static void describe_found(const fit *self, const trace *played, char *text, size_t size)
{
    char doubt[96] = "";
    if (!self->exhaustive)
        snprintf(doubt, sizeof doubt, "; rough, from only %zu size%s (--fit all tries every step)", self->sizes_tried,
                 self->sizes_tried == 1 ? "" : "s");
    snprintf(text, size, "%" PRIu64 " MiB or more%s is enough for weir (%.2f times the need)%s", self->bytes >> 20,
             played->device_count > 1 ? " on each device" : "", ratio_of(self), doubt);
}

fit_text fit_describe(const fit *self, const trace *played)
{
    fit_text text = {"none: the trace has no device blocks", "any device"};
    if (self->need_bytes > 0)
        snprintf(text.need, sizeof text.need, "%" PRIu64 " MiB is what cudaMalloc would take%s%s",
                 self->need_bytes >> 20, played->device_count > 1 ? " on the fullest device" : "",
                 count_recorded_failures(played) ? ", without the requests that failed when recorded" : "");
    if (self->status == FIT_FOUND)
        describe_found(self, played, text.fit, sizeof text.fit);
    else if (self->status == FIT_NONE)
        snprintf(text.fit, sizeof text.fit, "none: with these options the trace fails even on a device of %s: %s",
                 describe_size(self->ceiling_bytes).text, self->failure);
    else if (self->status == FIT_OFF)
        snprintf(text.fit, sizeof text.fit, "not sought (--fit off)");
    else if (self->status == FIT_TOO_LONG)
        snprintf(text.fit, sizeof text.fit, "not sought in over a million calls (--fit 12 tries 12 sizes of device)");
    return text;
}

void fit_add_json(const fit *self, json_t *object)
{
    static const char *const names[] = {[FIT_FOUND] = "found",
                                        [FIT_NONE] = "none",
                                        [FIT_NO_BLOCKS] = "no_blocks",
                                        [FIT_OFF] = "off",
                                        [FIT_TOO_LONG] = "too_long"};
    bool found = self->status == FIT_FOUND;
    json_object_set_new(object, "need_bytes", number_value(self->need_bytes));
    json_object_set_new(object, "fit",
                        json_pack("{ss so? so? so? so sb so?}", "status", names[self->status], "bytes",
                                  found ? number_value(self->bytes) : NULL, "ratio",
                                  found ? json_real(ratio_of(self)) : NULL, "ceiling_bytes",
                                  self->ceiling_bytes ? number_value(self->ceiling_bytes) : NULL, "sizes_tried",
                                  number_value(self->sizes_tried), "exhaustive", self->exhaustive, "failure",
                                  self->status == FIT_NONE ? command_json_text(self->failure) : NULL));
}
