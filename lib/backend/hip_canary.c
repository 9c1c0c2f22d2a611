#include "lib/backend/hip_canary.h"

#include <pthread.h>

#include "lib/backend/hip_call.h"
#include "lib/backend/watched.h"

/* The device's bit in weir_watched_devices publishes its canary. */
static struct {
    _Atomic(void *) address;
    _Atomic(uint64_t) id;
} canaries[WEIR_MAX_DEVICES];

static pthread_mutex_t placing = PTHREAD_MUTEX_INITIALIZER;

/* 0 if nothing is allocated there. The runtime may write only the low half. */
static hipError_t read_buffer_id(void *address, uint64_t *id)
{
    *id = 0;
    hipError_t result = WEIR_HIP_RESULT(hipPointerGetAttribute, id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, address);
    return result == hipErrorInvalidValue ? hipSuccess : result;
}

static hipError_t look_for_reset(int device, bool *was_reset)
{
    uint64_t id;
    hipError_t result = read_buffer_id(atomic_load(&canaries[device].address), &id);
    *was_reset = result == hipSuccess && id != atomic_load(&canaries[device].id);
    return result;
}

static weir_status place_here(int device)
{
    void *address;
    uint64_t id;
    hipError_t result = WEIR_HIP_RESULT(hipMalloc, &address, 1);
    WEIR_TRY(result == hipErrorOutOfMemory ? weir_fail_full(device) : weir_hip_status(result, "hipMalloc"));
    result = read_buffer_id(address, &id);
    if (result != hipSuccess) {
        (void)WEIR_HIP_RESULT(hipFree, address);
        return weir_hip_status(result, "hipPointerGetAttribute");
    }
    atomic_store(&canaries[device].address, address);
    atomic_store(&canaries[device].id, id);
    weir_device_watch(device);
    return WEIR_OK;
}

static weir_status place(int device)
{
    weir_hip_scope scope;
    WEIR_TRY(weir_hip_enter_unwatched(device, &scope));
    pthread_mutex_lock(&placing);
    weir_status status = weir_device_is_watched(device) ? WEIR_OK : place_here(device);
    pthread_mutex_unlock(&placing);
    return weir_hip_leave(&scope, status);
}

weir_status weir_hip_watch(int device)
{
    bool was_reset;
    if (!weir_device_is_watched(device))
        return place(device);
    WEIR_TRY(weir_hip_status(look_for_reset(device, &was_reset), "hipPointerGetAttribute"));
    return was_reset ? weir_fail_reset(device) : WEIR_OK;
}

static int ready_device(void)
{
    int device;
    bool was_reset;
    bool ready = weir_hip.hipGetDevice(&device) == hipSuccess && weir_device_is_watched(device) &&
                 look_for_reset(device, &was_reset) == hipSuccess && !was_reset;
    return ready ? device : WEIR_NO_DEVICE;
}

static bool device_was_reset(int device)
{
    bool was_reset;
    look_for_reset(device, &was_reset);
    return was_reset;
}

static void close_backend(void)
{
    for (int device = 0; device < weir_driver.device_count; device++) {
        if (weir_device_is_watched(device))
            (void)WEIR_HIP_ON(device, hipFree, atomic_load(&canaries[device].address));
    }
}

weir_status weir_hip_enter_stream(int device, const void *stream, weir_hip_scope *scope)
{
    *scope = (weir_hip_scope){.device = WEIR_NO_DEVICE};
    if (device != WEIR_NO_DEVICE)
        WEIR_TRY(weir_hip_watch(device));
    return weir_hip_is_real_stream(stream) ? WEIR_OK : weir_hip_make_current(device, scope);
}

weir_status weir_hip_enter(int device, weir_hip_scope *scope)
{
    WEIR_TRY(weir_hip_watch(device));
    return weir_hip_enter_unwatched(device, scope);
}

void weir_hip_add_canary_operations(weir_backend *backend)
{
    backend->close = close_backend;
    backend->ready_device = ready_device;
    backend->device_bind = weir_hip_watch;
    backend->device_was_reset = device_was_reset;
    backend->device_forget = weir_device_unwatch;
}
