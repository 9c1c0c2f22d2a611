/* kernels.c: what queued work does to memory. One piece of work may span several mappings. */
#include <string.h>

#include "test/fake/model.h"

enum {
    STAMP_STRIDE = 256
};

/* Finds the data at `address`, and shortens `*bytes` to what lies together there. NULL for a fault. */
static char *data_of(const model_work *work, int device, uintptr_t address, size_t *bytes)
{
    const model_allocation *allocation = model_allocation_at(address);
    if (!allocation && work->type == MODEL_COPY && !model_range_at(address))
        return (char *)address;
    size_t rest = allocation ? allocation->base + allocation->bytes - address : 0;
    if (!allocation || (!allocation->is_mapping && *bytes > rest)) {
        model_report("queued work ran on %zu bytes at %p, outside any allocation", *bytes, (void *)address);
        return NULL;
    }
    if (allocation->is_mapping && !allocation->reachable_from[work->between_devices ? allocation->device : device]) {
        model_report("queued work ran on the page at %p, to which device %d has no access", (void *)address, device);
        return NULL;
    }
    *bytes = *bytes < rest ? *bytes : rest;
    return allocation->data + (address - allocation->base);
}

/* `data` is `done` bytes into the work's range. */
static void stamp(const model_work *work, char *data, size_t done, size_t bytes)
{
    for (size_t offset = (STAMP_STRIDE - done % STAMP_STRIDE) % STAMP_STRIDE; offset < bytes; offset += STAMP_STRIDE) {
        if (work->type == MODEL_FILL)
            memcpy(data + offset, &work->value, sizeof work->value);
        else if (memcmp(data + offset, &work->value, sizeof work->value) != 0)
            atomic_fetch_add(&work->flags[0], 1);
    }
}

void model_run_kernel(const model_work *work, int device)
{
    size_t limit = fake_gpu.touched_bytes ? fake_gpu.touched_bytes : SIZE_MAX;
    for (size_t done = 0, bytes; done < work->bytes; done += bytes) {
        bytes = work->bytes - done;
        char *data = data_of(work, device, work->address + done, &bytes);
        const char *source = work->type == MODEL_COPY ? data_of(work, device, work->source + done, &bytes) : data;
        if (!data || !source)
            return;
        size_t left = done < limit ? limit - done : 0;
        size_t moved = bytes < left ? bytes : left;
        if (work->type == MODEL_COPY)
            memcpy(data, source, moved);
        else if (work->type == MODEL_SET)
            memset(data, (int)work->value, moved);
        else
            stamp(work, data, done, moved);
    }
}
