/* queries.c: answers questions about memory as the driver would if each block were an allocation of its own. */
#include <stdio.h>

#include "preload/handlers.h"
#include "preload/ipc.h"
#include "preload/pool.h"

/* CUpointer_attribute. */
enum {
    BUFFER_ID = 7,
    RANGE_START = 11,
    RANGE_SIZE = 12
};

static size_t figure_of(int device, const char *figure)
{
    char name[64];
    uint64_t value;
    snprintf(name, sizeof name, "device.%d.%s", device, figure);
    return preload_weir()->stat(name, &value) == WEIR_OK ? value : 0;
}

int preload_memory_info(const preload_call *call)
{
    const preload_vendor *vendor = preload_vendor_of(call);
    size_t *free_bytes = (size_t *)call->words[0];
    const size_t *total_bytes = (const size_t *)call->words[1];
    int result = preload_forward(call);
    if (result != PRELOAD_SUCCESS || !free_bytes || !preload_weir()->runs_on(vendor->backend))
        return result;
    int device = vendor->locate(NULL).device;
    /* Captured bytes count as pending, but no wait brings them back. They can fall between the two readings. */
    uint64_t captured = figure_of(device, "captured_bytes");
    uint64_t pending = figure_of(device, "pending_bytes");
    *free_bytes += figure_of(device, "reusable_bytes") + (pending > captured ? pending - captured : 0);
    if (total_bytes && *free_bytes > *total_bytes)
        *free_bytes = *total_bytes;
    return result;
}

typedef enum {
    FOREIGN,
    IN_BLOCK,
    IDLE
} whereabouts;

static whereabouts find_block(const preload_call *call, const void *ptr, preload_range *block)
{
    weir_pointer_attributes attributes;
    if (!preload_owns(preload_vendor_of(call), ptr, &attributes))
        return preload_ipc_find(ptr, block) ? IN_BLOCK : FOREIGN;
    return preload_weir()->pointer_block(ptr, &block->start, &block->bytes) == WEIR_OK ? IN_BLOCK : IDLE;
}

int preload_address_range(const preload_call *call)
{
    void **start = (void **)call->words[0];
    size_t *bytes = (size_t *)call->words[1];
    preload_range block;
    whereabouts where = find_block(call, (const void *)call->words[2], &block);
    if (where == IDLE)
        return preload_vendor_of(call)->fail(PRELOAD_NOT_FOUND);
    int result = preload_forward(call);
    if (result == PRELOAD_SUCCESS && where == IN_BLOCK) {
        if (start)
            *start = block.start;
        if (bytes)
            *bytes = block.bytes;
    }
    return result;
}

static uint64_t mixed(uint64_t value)
{
    value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15U;
    return value ^ (value >> 29);
}

/* MPI libraries keep a peer's mapping for as long as the buffer id at an address stays the same. With the segment's id,
 * they would take the mapping of a freed block for that of a new one which overlaps it. */
static uint64_t id_of_block(uint64_t segment_id, preload_range block)
{
    return mixed(mixed(mixed(segment_id) ^ (uintptr_t)block.start) ^ block.bytes) | UINT64_C(1) << 63;
}

static int ask_and_correct(const preload_call *call, unsigned count, const unsigned *names, void *const *values,
                           const void *ptr)
{
    int result = preload_forward(call);
    preload_range block = {0};
    for (unsigned index = 0; result == PRELOAD_SUCCESS && index < count; index++) {
        unsigned name = names[index];
        if ((name != BUFFER_ID && name != RANGE_START && name != RANGE_SIZE) || !values[index])
            continue;
        if (!block.start && find_block(call, ptr, &block) != IN_BLOCK)
            break;
        if (name == BUFFER_ID)
            *(unsigned long long *)values[index] = id_of_block(*(unsigned long long *)values[index], block);
        else if (name == RANGE_START)
            *(void **)values[index] = block.start;
        else
            *(size_t *)values[index] = block.bytes;
    }
    return result;
}

int preload_pointer_attribute(const preload_call *call)
{
    return ask_and_correct(call, 1, &(unsigned){(unsigned)call->words[1]}, &(void *){(void *)call->words[0]},
                           (const void *)call->words[2]);
}

int preload_pointer_attributes(const preload_call *call)
{
    return ask_and_correct(call, (unsigned)call->words[0], (const unsigned *)call->words[1],
                           (void *const *)call->words[2], (const void *)call->words[3]);
}

/* The driver would attach the whole segment. Pooled managed memory stays global, which allows every access anyway. */
int preload_attach_managed(const preload_call *call)
{
    weir_pointer_attributes attributes;
    bool pooled = preload_owns(preload_vendor_of(call), (const void *)call->words[1], &attributes);
    return pooled && attributes.kind == WEIR_MANAGED ? PRELOAD_SUCCESS : preload_forward(call);
}
