/* heat.h: the one job that an allocator's process is given. */
#pragma once

#include "bench/race.h"

typedef enum {
    HEAT_WARM_UP,
    HEAT_RACE,
    HEAT_FIT,
    HEAT_END_OF_FITS
} heat_task;

typedef struct {
    heat_task task;
    race_entry entry;
    bool has_gpu;
    int course_file;     /* Where the guest finds the course. */
    size_t device_bytes; /* For HEAT_FIT. */

    bool legacy_ipc;
    bool fits;
    race_result figures;
} heat;

/* Takes a heat, as a job of process.h. */
void heat_run(void *data);
