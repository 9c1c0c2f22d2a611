/* cuda_values.c: the driver's functions that write a word from a stream, and make a stream wait for one.
 *
 * Order is settled when work is queued, so a wait must be for the latest write that was queued to its word. */
#include "test/fake/cuda_state.h"

typedef struct {
    uintptr_t address;
    uint64_t value;
    model_clock clock;
} word_write;

static word_write *writes;
static size_t write_count;

static word_write *latest_write(uintptr_t address)
{
    for (size_t index = 0; index < write_count; index++) {
        if (writes[index].address == address)
            return &writes[index];
    }
    return NULL;
}

static CUresult find_queue(CUstream stream, uintptr_t address, model_queue **queue)
{
    CHECKED(cuda_require_version(11070));
    CHECKED(fake_gpu.lacks_stream_values ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS);
    if (address % sizeof(uint64_t) == 0 && cuda_allocation_of_kind(address, sizeof(uint64_t), MODEL_PINNED))
        return cuda_find_running_queue(stream, queue);
    model_report("%p is not an aligned word of pinned memory", (void *)address);
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult write_value(CUstream stream, uintptr_t address, uint64_t value)
{
    model_queue *queue;
    CHECKED(find_queue(stream, address, &queue));
    model_enqueue(queue, (model_work){.type = MODEL_STORE, .address = address, .stored = value});
    word_write *latest = latest_write(address);
    if (!latest) {
        writes = model_make_room(writes, write_count, sizeof *writes);
        latest = &writes[write_count++];
    }
    *latest = (word_write){address, value, queue->clock};
    return CUDA_SUCCESS;
}

static CUresult wait_for_value(CUstream stream, uintptr_t address, uint64_t value)
{
    model_queue *queue;
    CHECKED(find_queue(stream, address, &queue));
    const word_write *latest = latest_write(address);
    if (!latest || latest->value != value) {
        model_report("a stream waits for a value at %p that is not the last one queued", (void *)address);
        return CUDA_ERROR_INVALID_VALUE;
    }
    model_queue_wait(queue, &latest->clock);
    return CUDA_SUCCESS;
}

CUresult cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, uint64_t value, unsigned flags)
{
    DRIVER_CALL(flags == 0 ? write_value(stream, address, value) : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, uint64_t value, unsigned flags)
{
    DRIVER_CALL(flags == CU_STREAM_WAIT_VALUE_GEQ ? wait_for_value(stream, address, value) : CUDA_ERROR_INVALID_VALUE);
}
