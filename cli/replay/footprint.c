#include "cli/replay/footprint.h"

#include "cli/progress.h"
#include "cli/replay/player.h"
#include "weir/stream.h"

enum {
    PROGRESS_CALLS = 4096
};

typedef struct {
    const trace *played;
    uint64_t devices; /* One bit for each in use. Asking another would make a context on it. */
    uint64_t driver_allocations;
    uint64_t least_free;
} gauge;

static weir_status read_gauge(gauge *self)
{
    uint64_t total = 0;
    for (int device = 0; device < self->played->device_count; device++) {
        size_t bytes = 0;
        weir_status status = self->devices >> device & 1 ? weir_device_memory(device, &bytes, NULL) : WEIR_OK;
        if (status != WEIR_OK)
            return status;
        total += bytes;
    }
    self->least_free = total < self->least_free ? total : self->least_free;
    return WEIR_OK;
}

static weir_status step_and_read(gauge *self, player *playing, size_t index)
{
    uint64_t before = self->driver_allocations;
    trace_action action = self->played->calls[index].action;
    weir_status status = player_step(playing, index);
    if (status == WEIR_OK && (action == TRACE_ALLOCATE || action == TRACE_RESIZE))
        status = weir_stat("device.driver_allocations", &self->driver_allocations);
    return status == WEIR_OK && self->driver_allocations != before ? read_gauge(self) : status;
}

weir_status footprint_measure(const trace *played, const char *conf, size_t passes, uint64_t *drop)
{
    player *playing;
    gauge self = {.played = played, .least_free = UINT64_MAX};
    for (const trace_arena *arena = played->arenas; arena < played->arenas + played->arena_count; arena++)
        self.devices |= arena->kind == WEIR_DEVICE ? UINT64_C(1) << arena->device : 0;
    weir_status status = player_open(played, conf, &playing);
    if (status != WEIR_OK)
        return status;
    status = read_gauge(&self);
    uint64_t free_at_first = self.least_free;
    for (size_t pass = 0; status == WEIR_OK && pass < passes; pass++) {
        for (size_t index = 0; status == WEIR_OK && index < played->call_count; index++) {
            if (index % PROGRESS_CALLS == 0)
                progress_show("measuring the device's free memory", (double)index / (double)played->call_count);
            status = step_and_read(&self, playing, index);
        }
        status = status == WEIR_OK ? player_rewind(playing) : status;
    }
    *drop = free_at_first - self.least_free;
    player_close(playing);
    return status;
}
