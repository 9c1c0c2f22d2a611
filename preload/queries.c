/* queries.c: describes an address as the driver would if each block were an allocation of its own. */
#include <string.h>

#include "preload/handlers.h"
#include "preload/notes.h"
#include "preload/pool.h"
#include "preload/tally.h"
#include "preload/whereabouts.h"

static bool is_in_a_block(const preload_whereabouts *where)
{
    return where->standing == PRELOAD_IN_BLOCK || where->standing == PRELOAD_IN_PEERS_BLOCK;
}

static int ask(const preload_call *call, size_t word, preload_whereabouts *where)
{
    *where = preload_whereabouts_of(call, word);
    return where->standing == PRELOAD_FREED ? preload_forward_as_unknown(call, word) : preload_forward(call);
}

int preload_describe_pointer(const preload_call *call)
{
    preload_whereabouts where;
    return ask(call, 1, &where);
}

int preload_address_range(const preload_call *call)
{
    void **start = (void **)call->words[0];
    size_t *bytes = (size_t *)call->words[1];
    preload_whereabouts where;
    int result = ask(call, 2, &where);
    if (result == PRELOAD_SUCCESS && is_in_a_block(&where)) {
        if (start)
            *start = where.block.start;
        if (bytes)
            *bytes = where.block.bytes;
    }
    return result;
}

int preload_allocation_size(const preload_call *call)
{
    preload_whereabouts where;
    int result = ask(call, 0, &where);
    if (result == PRELOAD_SUCCESS && is_in_a_block(&where) && call->words[1])
        *(size_t *)call->words[1] = where.block.bytes;
    return result;
}

static uint64_t mixed(uint64_t value)
{
    value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15U;
    return value ^ (value >> 29);
}

/* MPI libraries keep a mapping or a registration for as long as the buffer id at an address stays the same. The serial
 * number tells one life of a block from the next. The rest serves blocks whose frees the preload does not see. */
static uint64_t id_of_block(uint64_t segment_id, const preload_whereabouts *where)
{
    uint64_t id = mixed(mixed(mixed(segment_id) ^ (uintptr_t)where->block.start) ^ where->block.bytes);
    if (where->standing == PRELOAD_IN_BLOCK)
        id = mixed(id ^ preload_note_update(where->block, where->segment.device, NULL).serial);
    return id | UINT64_C(1) << 63;
}

/* The hosts are little-endian, so a flag's first byte is its value, however wide the vendor makes it. */
static void correct(const preload_vendor *vendor, const preload_whereabouts *where, unsigned name, void *value)
{
    if (name == PRELOAD_RANGE_START) {
        *(void **)value = where->block.start;
    } else if (name == PRELOAD_RANGE_SIZE) {
        memcpy(value, &where->block.bytes, vendor->attribute_bytes(name, where->block.start));
    } else if (name == PRELOAD_BUFFER_ID) {
        uint64_t id = 0;
        size_t bytes = vendor->attribute_bytes(name, where->block.start);
        memcpy(&id, value, bytes);
        id = id_of_block(id, where);
        memcpy(value, &id, bytes);
    } else if (name == PRELOAD_SYNC_MEMOPS && where->standing == PRELOAD_IN_BLOCK) {
        preload_note note = preload_note_read(where->block.start);
        if (note.has_sync_memops || where->segment.kind != WEIR_MANAGED)
            *(unsigned char *)value = note.sync_memops;
    } else if (name == PRELOAD_MEMORY_POOL && where->standing == PRELOAD_IN_BLOCK) {
        const preload_memory_pool *pool = preload_memory_pool_of(where->block.start, where->segment.device);
        *(void **)value = pool ? preload_memory_pool_handle(pool) : *(void **)value;
    }
}

static int ask_and_correct(const preload_call *call, size_t word, unsigned count, const unsigned *names,
                           void *const *values)
{
    preload_whereabouts where;
    int result = ask(call, word, &where);
    for (unsigned index = 0; result == PRELOAD_SUCCESS && index < count; index++) {
        void *value = values[index];
        unsigned name = names[index];
        if (value && is_in_a_block(&where))
            correct(preload_vendor_of(call), &where, name, value);
        if (value && where.standing == PRELOAD_FREED && name == PRELOAD_HOST_POINTER &&
            *(void **)value == PRELOAD_UNKNOWN_ADDRESS)
            *(void **)value = (void *)call->words[word];
        if (name == PRELOAD_IS_IPC_CAPABLE && where.segment.owner && preload_weir()->maps_pages(where.segment.owner))
            preload_tally_unshared();
    }
    return result;
}

int preload_pointer_attribute(const preload_call *call)
{
    return ask_and_correct(call, 2, 1, &(unsigned){(unsigned)call->words[1]}, &(void *){(void *)call->words[0]});
}

int preload_pointer_attributes(const preload_call *call)
{
    return ask_and_correct(call, 3, (unsigned)call->words[0], (const unsigned *)call->words[1],
                           (void *const *)call->words[2]);
}

static void set_sync_memops(preload_note *note)
{
    note->has_sync_memops = note->sync_memops = true;
}

static void clear_sync_memops(preload_note *note)
{
    note->has_sync_memops = true;
    note->sync_memops = false;
}

/* The driver has one flag for the segment. It is never cleared, since a neighbour's network transfers may rely on it.
 */
int preload_set_pointer_attribute(const preload_call *call)
{
    const unsigned char *value = (const unsigned char *)call->words[0];
    preload_whereabouts where = preload_whereabouts_of(call, 2);
    if (where.standing == PRELOAD_FREED)
        return preload_forward_as_unknown(call, 2);
    if (where.standing != PRELOAD_IN_BLOCK || (unsigned)call->words[1] != PRELOAD_SYNC_MEMOPS || !value)
        return preload_forward(call);
    int result = *value ? preload_forward(call) : PRELOAD_SUCCESS;
    if (result == PRELOAD_SUCCESS)
        preload_note_update(where.block, where.segment.device, *value ? set_sync_memops : clear_sync_memops);
    return result;
}
