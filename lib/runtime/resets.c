#include "lib/runtime/resets.h"

#include <pthread.h>

#include "lib/arena/handlers.h"
#include "lib/arena/trim.h"
#include "lib/buffer/store.h"
#include "lib/debug/debug.h"
#include "lib/runtime/idle.h"
#include "lib/stream/made.h"
#include "lib/supply/callback.h"
#include "lib/trace/recorder.h"

_Atomic(uint64_t) weir_reset_count;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(uint64_t) generations[WEIR_MAX_DEVICES];
static uint64_t untold; /* Devices whose latest reset weir has noticed, and has not yet been told of. */

/* A reset ends a device's access to the others' memory, and blocks there are still live. */
static weir_status readmit_peers(void)
{
    weir_status status = WEIR_OK;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        weir_status outcome = weir_supply_held(&arena->supply) > 0 ? weir_supply_admit_peers(&arena->supply) : WEIR_OK;
        status = outcome == WEIR_OK ? status : outcome;
    }
    return status;
}

/* Unless the device is `intact`, nothing that a reset destroys goes back to the driver. */
static void forget(int device, bool intact)
{
    weir_idle_pause();
    weir_stores_forget(device);
    weir_debug_forget(device, intact);
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        void *home = atomic_load(&arena->home);
        if (home && weir_lane_is_registered_on(home, device))
            atomic_store(&arena->home, NULL);
        if (arena->device == device)
            weir_arena_drop_all(arena, intact);
    }
    weir_record_forgetting(device);
    weir_lanes_forget(device, intact);
    weir_made_forget(device, intact);
    atomic_fetch_add(&generations[device], 1);
    if (!intact) {
        atomic_fetch_add(&weir_reset_count, 1);
        weir_driver.device_forget(device);
    }
    weir_idle_resume();
}

static weir_status forget_all_locked(void)
{
    uint64_t found = 0;
    for (int device; (device = weir_find_reset(~found)) != WEIR_NO_DEVICE; found |= weir_device_bit(device))
        forget(device, false);
    untold |= found;
    return found ? readmit_peers() : WEIR_OK;
}

/* A handler or a callback runs in the middle of an allocation, which will fail and come here itself. If peers cannot be
 * admitted, the next growth tries again and reports that. */
void weir_resets_forget_all(void)
{
    if (weir_handler_is_running() || weir_in_callback())
        return;
    pthread_mutex_lock(&mutex);
    forget_all_locked();
    pthread_mutex_unlock(&mutex);
}

uint64_t weir_device_generation(int device)
{
    return atomic_load(&generations[device]);
}

/* A request that follows a reset is about that reset, and must not take the blocks that were allocated since. */
weir_status weir_resets_forget_on_request(int device)
{
    pthread_mutex_lock(&mutex);
    weir_status status = forget_all_locked();
    if (status == WEIR_OK && !(untold & weir_device_bit(device))) {
        status = weir_devices_synchronize();
        if (status == WEIR_OK)
            forget(device, true);
    }
    untold &= ~weir_device_bit(device);
    pthread_mutex_unlock(&mutex);
    return status;
}

void weir_resets_close(void)
{
    untold = 0;
}
