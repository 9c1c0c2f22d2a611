#include "preload/resets.h"

#include <pthread.h>

#include "preload/captures.h"
#include "preload/handlers.h"
#include "preload/ipc.h"
#include "preload/linkage.h"
#include "preload/notes.h"
#include "preload/pool.h"
#include "preload/streams.h"

/* Many threads may meet the new context at once, and none goes on until one of them has dropped the old records. */
static pthread_mutex_t forgetting = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint_fast64_t incarnations[PRELOAD_MAX_DEVICES]; /* 0 until one is seen. */
static atomic_uint_fast64_t devices_met;                       /* No later entry is set. */

static void forget(int device)
{
    preload_ipc_forget(device);
    preload_captures_forget(device);
    preload_notes_forget(device);
    preload_memory_pools_forget(device);
    preload_streams_forget(device);
    preload_weir()->notice_resets();
}

/* Catches a reset that came by a route which is not wrapped. True if the device's blocks may have gone just now.
 * weir forgets nothing in a function of <weir/segments.h>, whose thread may have the mutex already. */
static bool notice_reset(const preload_vendor *vendor, int device)
{
    uint64_t now = vendor->incarnation(device);
    if (now == 0 || now == atomic_load(&incarnations[device]) || preload_weir()->in_callback())
        return false;
    pthread_mutex_lock(&forgetting);
    uint64_t known = atomic_load(&incarnations[device]);
    if (known > PRELOAD_ENDED && known != now)
        forget(device);
    else
        preload_weir()->notice_resets();
    atomic_store(&incarnations[device], now);
    preload_raise_to(&devices_met, (uint64_t)device + 1);
    pthread_mutex_unlock(&forgetting);
    return true;
}

bool preload_still_owns(const preload_vendor *vendor, const void *ptr, weir_pointer_attributes *attributes)
{
    return preload_owns(vendor, ptr, attributes) &&
           (!notice_reset(vendor, attributes->device) || preload_owns(vendor, ptr, attributes));
}

int preload_known_device(const preload_vendor *vendor, uint64_t *incarnation)
{
    *incarnation = vendor->current_incarnation();
    for (int device = 0, count = (int)atomic_load(&devices_met); *incarnation && device < count; device++) {
        if (atomic_load(&incarnations[device]) == *incarnation)
            return device;
    }
    return -1;
}

preload_place preload_locate(const preload_vendor *vendor, void *stream)
{
    int known = preload_is_default_stream(stream) ? preload_known_device(vendor, &(uint64_t){0}) : -1;
    if (known >= 0)
        return (preload_place){known, true};
    preload_place place = vendor->locate(stream);
    if (place.served)
        notice_reset(vendor, place.device);
    return place;
}

int preload_resettable_device(const preload_vendor *vendor, void *stream)
{
    preload_place place = preload_locate(vendor, stream);
    return place.served ? place.device : -1;
}

/* The thread of release_after must not meet the device between its reset and weir's forgetting it. */
static int reset(const preload_call *call, int device)
{
    preload_close_pool(true);
    int result = preload_forward(call);
    if (result == PRELOAD_SUCCESS && device >= 0 && device < PRELOAD_MAX_DEVICES) {
        pthread_mutex_lock(&forgetting);
        forget(device);
        atomic_store(&incarnations[device], 0);
        pthread_mutex_unlock(&forgetting);
    }
    preload_reopen_pool();
    return result;
}

int preload_reset_device(const preload_call *call)
{
    return reset(call, (int)call->words[0]);
}

int preload_reset_current_device(const preload_call *call)
{
    return reset(call, preload_vendor_of(call)->locate(NULL).device);
}

/* The program's last release ends the context, which then shows as a reset. weir holds it open where that would not
 * show, where the program may rely on weir's reference, and for blocks of memory pools, which outlast a context.
 * Exit handlers come here, perhaps from a signal's handler, so this takes none of the arenas' locks. */
int preload_release_context(const preload_call *call)
{
    const preload_vendor *vendor = preload_vendor_of(call);
    int device = (int)call->words[0];
    if (preload_weir()->runs_on(vendor->backend) && device >= 0 && device < PRELOAD_MAX_DEVICES)
        preload_weir()->hold_context(device, vendor->incarnation(device) == 0 || preload_memory_pools_have_blocks() ||
                                                 preload_program_links_weir());
    return preload_forward(call);
}
