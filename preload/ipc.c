#include "preload/ipc.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/output.h"
#include "preload/callers.h"
#include "preload/handlers.h"
#include "preload/pool.h"
#include "preload/resets.h"
#include "preload/symbols.h"
#include "preload/tally.h"

/* One for each open of a packed handle. The driver counts the opens of the segment, which many blocks share. */
typedef struct import {
    preload_range block;
    void *segment;
    int device;
    struct import *next;
} import;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static import *imports; /* The newest first. */
static atomic_size_t import_count;

static int export_packed(const preload_call *call, const weir_pointer_attributes *attributes, preload_range shown)
{
    preload_ipc_handle *handle = (preload_ipc_handle *)call->words[0];
    preload_ipc_block block = {.offset = (uintptr_t)shown.start - (uintptr_t)attributes->base, .bytes = shown.bytes};
    int result = preload_forward(&(preload_call){
        .function = call->function, .words = {(preload_word)&block.segment, (preload_word)attributes->base}});
    if (result != PRELOAD_SUCCESS || preload_ipc_pack(&block, handle))
        return result;
    weir_say("this driver's IPC handles leave no room for a block's offset; set device.pooling=off");
    return preload_vendor_of(call)->fail(PRELOAD_NOT_SUPPORTED);
}

static int export_pooled(const preload_call *call, const weir_pointer_attributes *attributes)
{
    void *ptr = (void *)call->words[1];
    preload_range block;
    bool compares = preload_compares_handles(call->caller) && !preload_weir()->in_callback();
    if ((ptr == attributes->base && !compares) || preload_sees_segments(call->caller))
        return preload_forward(call);
    if (preload_weir()->pointer_block(ptr, &block.start, &block.bytes) != WEIR_OK)
        return preload_vendor_of(call)->fail(PRELOAD_INVALID_VALUE);
    bool is_alone = block.bytes == attributes->base_bytes || !preload_weir()->is_pooling(attributes->owner);
    if (block.start == attributes->base && (!compares || is_alone))
        return preload_forward(call);
    return export_packed(call, attributes, block);
}

int preload_ipc_export(const preload_call *call)
{
    weir_pointer_attributes attributes;
    if (!call->words[0] || !preload_owns(preload_vendor_of(call), (void *)call->words[1], &attributes))
        return preload_forward(call);
    if (preload_weir()->maps_pages(attributes.owner))
        preload_tally_unshared();
    return export_pooled(call, &attributes);
}

static int open_segment(preload_function *function, void **ptr, const preload_ipc_handle *handle, unsigned flags)
{
    int (*real)(void **, preload_ipc_handle, unsigned);
    if (!preload_find_real(function, &real))
        return PRELOAD_NOT_INITIALIZED;
    int result = real(ptr, *handle, flags);
    return preload_makes_room(function->vendor, result) ? real(ptr, *handle, flags) : result;
}

int preload_ipc_open(preload_function *function, void **ptr, const preload_ipc_handle *handle, unsigned flags)
{
    preload_ipc_block block;
    if (!ptr || !preload_ipc_unpack(handle, &block))
        return open_segment(function, ptr, handle, flags);
    import *opened = malloc(sizeof *opened);
    if (!opened)
        return function->vendor->fail(PRELOAD_OUT_OF_MEMORY);
    int result = open_segment(function, &opened->segment, &block.segment, flags);
    if (result != PRELOAD_SUCCESS) {
        free(opened);
        return result;
    }
    *ptr = (char *)opened->segment + block.offset;
    opened->device = preload_resettable_device(function->vendor, NULL);
    opened->block = (preload_range){*ptr, block.bytes};
    pthread_mutex_lock(&mutex);
    opened->next = imports;
    imports = opened;
    atomic_fetch_add(&import_count, 1);
    pthread_mutex_unlock(&mutex);
    return result;
}

static import *unlink_import(import **link)
{
    import *taken = *link;
    *link = taken->next;
    atomic_fetch_sub(&import_count, 1);
    return taken;
}

int preload_ipc_close(const preload_call *call)
{
    pthread_mutex_lock(&mutex);
    import **link = &imports;
    while (*link && (*link)->block.start != (void *)call->words[0])
        link = &(*link)->next;
    import *closed = *link ? unlink_import(link) : NULL;
    pthread_mutex_unlock(&mutex);
    if (!closed)
        return preload_forward(call);
    preload_call of_segment = {.function = call->function, .words = {(preload_word)closed->segment}};
    free(closed);
    return preload_forward(&of_segment);
}

void preload_ipc_forget(int device)
{
    pthread_mutex_lock(&mutex);
    for (import **link = &imports; *link;) {
        if ((*link)->device == device)
            free(unlink_import(link));
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&mutex);
}

bool preload_ipc_find(const void *ptr, preload_range *block)
{
    if (atomic_load(&import_count) == 0)
        return false;
    pthread_mutex_lock(&mutex);
    const import *found = imports;
    while (found && (uintptr_t)ptr - (uintptr_t)found->block.start >= found->block.bytes)
        found = found->next;
    if (found)
        *block = found->block;
    pthread_mutex_unlock(&mutex);
    return found != NULL;
}
