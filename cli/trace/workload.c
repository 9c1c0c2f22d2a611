#include "cli/trace/workload.h"

#include <stdlib.h>

#include "bench/support.h"

/* Numbers the threads or streams that touch device memory, so that the others take no place. */
typedef struct {
    size_t *ranks; /* From 1. 0 is not seen yet. */
    size_t seen;
    size_t places;
} numbering;

static uint8_t number_of(numbering *self, uint32_t recorded)
{
    if (self->ranks[recorded] == 0)
        self->ranks[recorded] = ++self->seen;
    return (uint8_t)((self->ranks[recorded] - 1) % self->places);
}

/* `block` is the allocation that the slot holds, and then becomes `next`. No bytes mean no block. */
static void replace_block(workload *work, workload_call *block, workload_call next)
{
    if (block->bytes > 0)
        workload_add(work, (workload_call){block->bytes, next.slot, true, next.thread, next.stream, block->stream});
    if (next.bytes > 0)
        workload_add(work, next);
    *block = next;
}

workload trace_as_workload(const trace *loaded)
{
    workload work = {0};
    workload_call *blocks = zeroed_array(loaded->slot_count, sizeof *blocks);
    numbering threads = {zeroed_array(loaded->thread_count, sizeof(size_t)), 0, WORKLOAD_THREADS};
    numbering streams = {zeroed_array(loaded->stream_count, sizeof(size_t)), 0, WORKLOAD_STREAMS};
    for (const trace_call *call = loaded->calls; call < loaded->calls + loaded->call_count; call++) {
        bool frees = call->action == TRACE_FREE || call->action == TRACE_FREE_IDLE;
        bool sizes_block = call->action == TRACE_ALLOCATE || call->action == TRACE_RESIZE;
        if (!(frees || sizes_block) || loaded->arenas[call->arena].kind != WEIR_DEVICE)
            continue;
        workload_call *block = &blocks[call->slot];
        uint8_t thread = number_of(&threads, call->thread);
        /* With no stream, a call on a block stays on the block's, and an allocation goes to the default one. */
        uint8_t stream = call->stream == 0 && block->bytes > 0
                             ? block->stream
                             : number_of(&streams, loaded->streams[call->stream].is_default ? 0 : call->stream);
        replace_block(&work, block,
                      (workload_call){frees ? 0 : call->bytes, call->slot, false, thread, stream, stream});
    }
    for (uint32_t slot = 0; slot < loaded->slot_count; slot++) {
        workload_call none = blocks[slot];
        none.bytes = 0;
        replace_block(&work, &blocks[slot], none);
    }
    free(streams.ranks);
    free(threads.ranks);
    free(blocks);
    return work;
}

bool trace_read_workload(const char *path, workload *work)
{
    trace loaded;
    *work = (workload){0};
    if (!trace_read(path, &loaded))
        return false;
    *work = trace_as_workload(&loaded);
    trace_release(&loaded);
    return true;
}
