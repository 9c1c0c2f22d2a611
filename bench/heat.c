#include "bench/heat.h"

#include "bench/library.h"

void heat_run(void *data)
{
    heat *self = data;
    switch (self->task) {
    case HEAT_WARM_UP:
        gpu_open(self->has_gpu);
        if (self->entry.runner.role == PEER_WEIR && !self->entry.runner.is_guest)
            library_use_shared();
        self->legacy_ipc = race_warm_up(&self->entry);
        break;
    case HEAT_RACE:
        self->figures = race_run(&self->entry);
        break;
    case HEAT_FIT:
        self->fits = race_fits(self->entry, self->device_bytes);
        break;
    case HEAT_END_OF_FITS:
        gpu_leave_free(SIZE_MAX);
        break;
    }
}
