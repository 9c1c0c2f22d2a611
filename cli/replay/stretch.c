#include "cli/replay/stretch.h"

#include <stdio.h>

/* Relaxed order is enough, since weir orders a free before the reuse. It also hides none of weir's races from TSan. */
static void log_block(stretch *self, const void *block, size_t index)
{
    size_t place;
    if (self->concurrent) {
        place = atomic_fetch_add_explicit(&self->logged, 1, memory_order_relaxed);
    } else {
        place = atomic_load_explicit(&self->logged, memory_order_relaxed);
        atomic_store_explicit(&self->logged, place + 1, memory_order_relaxed);
    }
    self->log[place] = (stretch_entry){block, index};
}

bool stretch_step(stretch *self, size_t index)
{
    const trace_call *call = &self->played->calls[index];
    bool resizes = call->action == TRACE_RESIZE;
    if ((resizes || call->action == TRACE_FREE || call->action == TRACE_FREE_IDLE) &&
        player_block(self->player, call->slot))
        log_block(self, NULL, index);
    if (player_step(self->player, index) != WEIR_OK) {
        if (!atomic_exchange(&self->failed, true)) {
            self->failed_call = index;
            snprintf(self->message, sizeof self->message, "%s", weir_last_error());
        }
        return false;
    }
    const void *block = resizes || call->action == TRACE_ALLOCATE ? player_block(self->player, call->slot) : NULL;
    if (block)
        log_block(self, block, index);
    return true;
}
