/* fits.h: finds the fit of each allocator on each trace, as cli/replay/fit.h defines it, but on the device itself.
 *
 * The allocator's process takes the rest of the device's memory. Each size costs two cold passes, so the search is
 * rough: about twelve sizes, in strides of 16, 4 and then 1% of the need. */
#pragma once

#include "bench/runner/field.h"

typedef struct {
    const race_course *course;
    uint64_t need_bytes;
    struct fit_cell {
        outcome outcome;
        uint64_t bytes; /* 0 if it fails even with eight times the need, or with the whole device. */
    } cells[MOST_ENTRANTS];
} fit_row;

/* Fills in the cells. False if weir broke down. */
bool fits_find(bench_field *field, fit_row rows[], size_t count);
