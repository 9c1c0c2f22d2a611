#include "cli/report/timeline.h"

#include <stdlib.h>

#include "bench/support.h"
#include "cli/report/values.h"

static size_t step_count(const timeline *self)
{
    return (self->extent + self->width - 1) / self->width;
}

timeline timeline_start(uint64_t extent, size_t most_steps)
{
    timeline self = {.extent = extent, .width = (extent + most_steps - 1) / most_steps};
    self.steps = resize_array(NULL, step_count(&self), sizeof *self.steps);
    return self;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

void timeline_add(timeline *self, uint64_t position, uint64_t live, uint64_t held, uint64_t passing_held,
                  uint64_t driver_allocations)
{
    timeline_step now = {live, live, held, 0};
    for (; self->begun * self->width <= position; self->begun++)
        self->steps[self->begun] = self->begun * self->width == position ? now : self->last;
    timeline_step *step = &self->steps[self->begun - 1];
    step->live_low = live < step->live_low ? live : step->live_low;
    step->live_high = larger(step->live_high, live);
    step->held = larger(step->held, larger(held, passing_held));
    step->driver_allocations += driver_allocations;
    self->last = now;
}

json_t *timeline_finish(timeline *self)
{
    json_t *low = json_array(), *high = json_array(), *held = json_array(), *taken = json_array();
    for (size_t index = 0; index < step_count(self); index++) {
        const timeline_step *step = index < self->begun ? &self->steps[index] : &self->last;
        json_array_append_new(low, number_value(step->live_low));
        json_array_append_new(high, number_value(step->live_high));
        json_array_append_new(held, number_value(step->held));
        json_array_append_new(taken, number_value(step->driver_allocations));
    }
    free(self->steps);
    return json_pack("{so so so so so so}", "extent", number_value(self->extent), "step", number_value(self->width),
                     "live_low", low, "live_high", high, "held", held, "driver_allocations", taken);
}
