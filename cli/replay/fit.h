/* fit.h: whether a trace will fit, as `weir replay` and `weir report` tell it.
 *
 * The *need* is the most that cudaMalloc would take on any one device. The *fit* is the smallest size of device, from
 * the need up, on which the trace completes twice, as it does on every larger one that was tried. */
#pragma once

#include <jansson.h>

#include "cli/trace/trace.h"

typedef enum {
    FIT_FOUND,
    FIT_NONE, /* The trace fails even with ample room. */
    FIT_NO_BLOCKS,
    FIT_OFF,
    FIT_TOO_LONG
} fit_status;

typedef struct {
    fit_status status;
    uint64_t need_bytes;
    uint64_t bytes;         /* 0 unless it was found. */
    uint64_t ceiling_bytes; /* Where the descent began or, with FIT_NONE, the size that failed. */
    size_t sizes_tried;
    bool exhaustive;   /* Every step from the fit to the ceiling was tried, and so was the step below. */
    char failure[512]; /* With FIT_NONE, weir's message. */
} fit;

uint64_t fit_need(const trace *played);

/* Replays on the host backend, under `conf` as player_open takes it. `sizes` is that of command_arguments. weir must be
 * stopped. */
fit fit_find(const trace *played, const char *conf, size_t sizes);

/* In words, each to follow "need" or "fit". */
typedef struct {
    char need[256];
    char fit[1024];
} fit_text;

fit_text fit_describe(const fit *self, const trace *played);

/* Sets "need_bytes" and "fit". */
void fit_add_json(const fit *self, json_t *object);
