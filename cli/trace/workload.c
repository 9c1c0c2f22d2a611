#include "cli/trace/workload.h"

#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/trace/trace.h"

/* The slot then holds a block of `bytes`, or none. */
static void replace_block(workload *work, size_t sizes[], uint32_t slot, size_t bytes)
{
    if (sizes[slot] > 0)
        workload_add(work, (workload_call){sizes[slot], slot, true});
    if (bytes > 0)
        workload_add(work, (workload_call){bytes, slot, false});
    sizes[slot] = bytes;
}

bool trace_read_workload(const char *path, workload *work)
{
    trace loaded;
    *work = (workload){0};
    if (!trace_read(path, &loaded))
        return false;
    size_t *sizes = memset(resize_array(NULL, loaded.slot_count, sizeof *sizes), 0, loaded.slot_count * sizeof *sizes);
    for (size_t index = 0; index < loaded.call_count; index++) {
        const trace_call *call = &loaded.calls[index];
        bool frees = call->action == TRACE_FREE || call->action == TRACE_FREE_IDLE;
        bool sizes_block = call->action == TRACE_ALLOCATE || call->action == TRACE_RESIZE;
        if ((frees || sizes_block) && loaded.arenas[call->arena].kind == WEIR_DEVICE)
            replace_block(work, sizes, call->slot, frees ? 0 : call->bytes);
    }
    for (uint32_t slot = 0; slot < loaded.slot_count; slot++)
        replace_block(work, sizes, slot, 0);
    free(sizes);
    trace_release(&loaded);
    return true;
}
