/* timeline.h: live and held memory along an axis, in steps that each keep their extremes, so that no peak is lost. */
#pragma once

#include <jansson.h>
#include <stdint.h>

typedef struct {
    uint64_t live_low;
    uint64_t live_high;
    uint64_t held;
    uint64_t driver_allocations;
} timeline_step;

typedef struct {
    timeline_step *steps;
    size_t begun;
    uint64_t extent; /* Positions are below this. */
    uint64_t width;  /* Of a step. */
    timeline_step last;
} timeline;

/* `extent` is at least 1. */
timeline timeline_start(uint64_t extent, size_t most_steps);

/* `passing_held` is what was held within the call, if that was more. A position that goes back counts as the latest. */
void timeline_add(timeline *self, uint64_t position, uint64_t live, uint64_t held, uint64_t passing_held,
                  uint64_t driver_allocations);

/* Releases the timeline. */
json_t *timeline_finish(timeline *self);
