#include "preload/resets.h"

#include <pthread.h>

#include "preload/captures.h"
#include "preload/handlers.h"
#include "preload/ipc.h"
#include "preload/notes.h"
#include "preload/pool.h"

/* Many threads may meet the new context at once, and none may allocate until one of them has dropped the old records.
 */
static pthread_mutex_t forgetting = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint_fast64_t incarnations[PRELOAD_MAX_DEVICES]; /* 0 until one is seen. */

static void forget(int device)
{
    preload_ipc_forget(device);
    preload_captures_forget(device);
    preload_notes_forget(device);
    preload_weir()->notice_resets();
}

bool preload_notice_reset(const preload_vendor *vendor, int device)
{
    uint64_t now = vendor->incarnation(device);
    if (now == 0 || now == atomic_load(&incarnations[device]))
        return false;
    pthread_mutex_lock(&forgetting);
    uint64_t known = atomic_load(&incarnations[device]);
    if (known != 0 && known != now)
        forget(device);
    atomic_store(&incarnations[device], now);
    pthread_mutex_unlock(&forgetting);
    return true;
}

bool preload_still_owns(const preload_vendor *vendor, const void *ptr, weir_pointer_attributes *attributes)
{
    return preload_owns(vendor, ptr, attributes) &&
           (!preload_notice_reset(vendor, attributes->device) || preload_owns(vendor, ptr, attributes));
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

/* The program's last release ends the context, unless weir holds it open. It does only for blocks that the program has
 * taken from weir itself, which the program expects to last. */
int preload_release_context(const preload_call *call)
{
    if (preload_is_pooling() && preload_weir()->runs_on(preload_vendor_of(call)->backend))
        preload_weir()->review_context((int)call->words[0]);
    return preload_forward(call);
}
