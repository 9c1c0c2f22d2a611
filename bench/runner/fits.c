#include "bench/runner/fits.h"

#include "cli/progress.h"
#include "cli/replay/ladder.h"

enum {
    STEPS_IN_A_NEED = 100,
    AMPLE_NEEDS = 8,
    STRIDE = 16,
    PARTS = 4
};

typedef struct {
    const bench_field *field;
    entrant *runner;
    const fit_row *row;
    outcome outcome;
} search;

/* Rung 1 is the need, so that rung 0 can stand for too small. */
static uint64_t size_of_rung(const fit_row *row, uint64_t rung)
{
    return (row->need_bytes + row->need_bytes / STEPS_IN_A_NEED * (rung - 1)) / DRIVER_PAGE * DRIVER_PAGE;
}

static rung_outcome try_rung(void *context, uint64_t rung)
{
    search *self = context;
    heat job = {.task = HEAT_FIT, .device_bytes = size_of_rung(self->row, rung)};
    self->outcome = field_run_heat(self->field, self->runner, self->row->course, &job);
    return self->outcome.kind != OUTCOME_OK ? RUNG_UNTRIED : job.fits ? RUNG_FITS : RUNG_FAILS;
}

static struct fit_cell find_fit(search self)
{
    uint64_t low = 0;
    for (uint64_t needs = 2; needs <= AMPLE_NEEDS; needs *= 2) {
        uint64_t high = 1 + (needs - 1) * STEPS_IN_A_NEED;
        rung_outcome found = try_rung(&self, high);
        if (found == RUNG_FITS) {
            uint64_t rung = ladder_descend((ladder){try_rung, &self, STRIDE * needs / 2, PARTS}, low, high);
            return (struct fit_cell){self.outcome, size_of_rung(self.row, rung)};
        }
        if (found == RUNG_UNTRIED)
            break;
        low = high;
    }
    return (struct fit_cell){self.outcome, 0};
}

/* The plain calls define the need, and the others left out are weir again, under another way of calling it. */
static bool takes_part(const peer *runner, const race_course *course)
{
    return field_suits(runner, course) && runner->role != PEER_UNPOOLED && !runner->is_limited && !runner->is_guest &&
           !runner->on_default_stream;
}

/* Taking most of a device is slow, so each entrant does it once for all traces. */
bool fits_find(bench_field *field, fit_row rows[], size_t count)
{
    bool good = true;
    for (size_t index = 0; index < field->count; index++) {
        entrant *self = &field->entrants[index];
        const race_course *last = NULL;
        progress_show("fit", (double)index / (double)field->count);
        for (fit_row *row = rows; row < rows + count; row++) {
            if (!takes_part(&self->runner, row->course))
                continue;
            last = row->course;
            row->cells[index] = find_fit((search){field, self, row, .outcome.kind = OUTCOME_OK});
            good &= !field_broke_down(self, row->cells[index].outcome.kind);
        }
        if (last && self->child.id)
            field_run_heat(field, self, last, &(heat){.task = HEAT_END_OF_FITS});
    }
    progress_clear();
    return good;
}
