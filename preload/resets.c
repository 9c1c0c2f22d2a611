#include "preload/resets.h"

#include <pthread.h>

#include "preload/captures.h"
#include "preload/handlers.h"
#include "preload/ipc.h"
#include "preload/pool.h"

/* Many threads may meet the new context at once, and none may allocate until one of them has told weir. */
static pthread_mutex_t forgetting = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint_fast64_t incarnations[PRELOAD_MAX_DEVICES]; /* 0 until one is seen. */

static void forget(const preload_vendor *vendor, int device)
{
    preload_ipc_forget(device);
    if (preload_weir()->runs_on(vendor->backend))
        preload_weir()->device_forget(device);
}

bool preload_notice_reset(const preload_vendor *vendor, int device)
{
    uint64_t now = vendor->incarnation(device);
    if (now == 0 || now == atomic_load(&incarnations[device]))
        return false;
    pthread_mutex_lock(&forgetting);
    uint64_t known = atomic_load(&incarnations[device]);
    if (known != 0 && known != now)
        forget(vendor, device);
    atomic_store(&incarnations[device], now);
    pthread_mutex_unlock(&forgetting);
    return true;
}

/* The thread of release_after must not meet the device between its reset and weir's forgetting it. */
static int reset(const preload_call *call, int device)
{
    preload_close_pool(true);
    int result = preload_forward(call);
    if (result == PRELOAD_SUCCESS && device >= 0 && device < PRELOAD_MAX_DEVICES) {
        pthread_mutex_lock(&forgetting);
        forget(preload_vendor_of(call), device);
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
