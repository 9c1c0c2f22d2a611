#include "lib/backend/cuda_context.h"

#include <pthread.h>
#include <stdatomic.h>

#include "lib/backend/watched.h"
#include "lib/base/sanitizer.h"

/* A reset shows in the context's id. Before CUDA 12 there is none, and the buffer id of a canary allocation stands in.
 * The device's bit in weir_watched_devices publishes the first three fields. */
typedef struct {
    _Atomic(CUcontext) context; /* A reset keeps the handle, so this stays set once it is known. */
    atomic_ullong id;
    _Atomic(CUdeviceptr) canary;
    pthread_mutex_t retaining; /* Held only while nothing can run on the device through weir anyway. */
    CUdevice handle;
    bool retained; /* A reset keeps the reference too. */
} cuda_device;

static cuda_device devices[WEIR_MAX_DEVICES];
static int count;
static __typeof__(weir_cuda.cuCtxGetId) drivers_get_id;

/* As cuCtxGetId, but it foresees the two failures that a right program meets. */
static CUresult get_id_quietly(CUcontext context, unsigned long long *id)
{
    unsigned flags;
    int active = 1;
    if (!context && (weir_cuda.cuCtxGetCurrent(&context) != CUDA_SUCCESS || !context))
        return CUDA_ERROR_INVALID_CONTEXT;
    for (int device = 0; device < count; device++) {
        if (atomic_load(&devices[device].context) == context)
            weir_cuda.cuDevicePrimaryCtxGetState(devices[device].handle, &flags, &active);
    }
    return active ? drivers_get_id(context, id) : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

weir_status weir_cuda_contexts_open(int device_count)
{
    drivers_get_id = weir_cuda.cuCtxGetId;
    if (drivers_get_id && weir_under_compute_sanitizer())
        weir_cuda.cuCtxGetId = get_id_quietly;
    for (int device = 0; device < device_count; device++) {
        devices[device] = (cuda_device){.retaining = PTHREAD_MUTEX_INITIALIZER};
        WEIR_TRY(WEIR_CUDA(cuDeviceGet, &devices[device].handle, device));
    }
    count = device_count;
    return WEIR_OK;
}

void weir_cuda_contexts_close(void)
{
    for (int device = 0; device < count; device++) {
        CUdeviceptr canary = atomic_load(&devices[device].canary);
        if (canary && weir_device_is_watched(device))
            (void)WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuMemFree_v2, canary);
        if (devices[device].retained)
            weir_cuda.cuDevicePrimaryCtxRelease_v2(devices[device].handle);
    }
    count = 0;
}

CUdevice weir_cuda_device_handle(int device)
{
    return devices[device].handle;
}

weir_status weir_cuda_device_has(int device, CUdevice_attribute attribute, bool *has)
{
    int value;
    WEIR_TRY(WEIR_CUDA(cuDeviceGetAttribute, &value, attribute, devices[device].handle));
    *has = value != 0;
    return WEIR_OK;
}

/* 0 if nothing is allocated there. */
static CUresult read_buffer_id(CUdeviceptr address, unsigned long long *id)
{
    CUpointer_attribute name = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    *id = 0;
    CUresult result = weir_cuda.cuPointerGetAttributes(1, &name, (void *[]){id}, address);
    return result == CUDA_ERROR_INVALID_VALUE ? CUDA_SUCCESS : result;
}

static weir_status place_canary(cuda_device *state, CUcontext context, unsigned long long *id)
{
    CUdeviceptr canary;
    weir_cuda_scope scope = {.context = context, .pushed = true};
    WEIR_TRY(WEIR_CUDA(cuCtxPushCurrent_v2, context));
    WEIR_TRY(weir_cuda_relax(&scope));
    CUresult result = weir_cuda.cuMemAlloc_v2(&canary, 1);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return weir_cuda_leave(&scope, weir_fail_full((int)(state - devices)));
    if (result != CUDA_SUCCESS)
        return weir_cuda_leave(&scope, weir_cuda_status(result, "cuMemAlloc"));
    weir_status status = weir_cuda_status(read_buffer_id(canary, id), "cuPointerGetAttributes");
    if (status == WEIR_OK)
        atomic_store(&state->canary, canary);
    else
        weir_cuda.cuMemFree_v2(canary);
    return weir_cuda_leave(&scope, status);
}

/* Only retaining brings a context back after a reset. weir keeps one reference however often that happens. */
static weir_status retain_locked(int device)
{
    cuda_device *state = &devices[device];
    CUcontext context;
    unsigned long long id = 0;
    WEIR_TRY(WEIR_CUDA(cuDevicePrimaryCtxRetain, &context, state->handle));
    if (state->retained)
        weir_cuda.cuDevicePrimaryCtxRelease_v2(state->handle);
    state->retained = true;
    WEIR_TRY(weir_cuda.cuCtxGetId ? WEIR_CUDA(cuCtxGetId, context, &id) : place_canary(state, context, &id));
    atomic_store(&state->context, context);
    atomic_store(&state->id, id);
    weir_device_watch(device);
    return WEIR_OK;
}

static weir_status retain(int device)
{
    if (WEIR_LIKELY(weir_device_is_watched(device)))
        return WEIR_OK;
    pthread_mutex_lock(&devices[device].retaining);
    weir_status status = weir_device_is_watched(device) ? WEIR_OK : retain_locked(device);
    pthread_mutex_unlock(&devices[device].retaining);
    return status;
}

static WEIR_NOINLINE weir_status meet_context(CUcontext context, int *device)
{
    CUdevice handle;
    CUcontext popped;
    WEIR_TRY(WEIR_CUDA(cuCtxPushCurrent_v2, context));
    weir_status status = WEIR_CUDA(cuCtxGetDevice, &handle);
    weir_cuda.cuCtxPopCurrent_v2(&popped);
    WEIR_TRY(status);
    for (*device = 0; *device < count; ++*device) {
        if (devices[*device].handle != handle)
            continue;
        WEIR_TRY(retain(*device));
        if (atomic_load(&devices[*device].context) == context)
            return WEIR_OK;
    }
    return weir_fail(WEIR_ERR_UNSUPPORTED,
                     "context %p is not a primary context; use the runtime's, or cuDevicePrimaryCtxRetain",
                     (void *)context);
}

weir_status weir_cuda_device_of(CUcontext context, int *device)
{
    for (int known = 0; known < count; known++) {
        if (atomic_load_explicit(&devices[known].context, memory_order_relaxed) == context) {
            *device = known;
            return WEIR_OK;
        }
    }
    return meet_context(context, device);
}

weir_status weir_cuda_current_device(int *device)
{
    CUcontext context;
    WEIR_TRY(WEIR_CUDA(cuCtxGetCurrent, &context));
    *device = 0;
    return context ? weir_cuda_device_of(context, device) : WEIR_OK;
}

static CUresult look_for_reset(const cuda_device *state, bool *was_reset)
{
    unsigned long long id = 0;
    CUresult result = weir_cuda.cuCtxGetId ? weir_cuda.cuCtxGetId(atomic_load(&state->context), &id)
                                           : read_buffer_id(atomic_load(&state->canary), &id);
    *was_reset = result == CUDA_SUCCESS && id != atomic_load(&state->id);
    if (WEIR_LIKELY(result != CUDA_ERROR_CONTEXT_IS_DESTROYED && result != CUDA_ERROR_INVALID_CONTEXT))
        return result;
    /* From a pointer query, these errors may be about the thread's context, which can be another device's. */
    unsigned flags;
    int active = 0;
    result = weir_cuda.cuCtxGetId ? CUDA_SUCCESS : weir_cuda.cuDevicePrimaryCtxGetState(state->handle, &flags, &active);
    *was_reset = result == CUDA_SUCCESS && !active;
    return result;
}

bool weir_cuda_device_was_reset(int device)
{
    bool was_reset;
    look_for_reset(&devices[device], &was_reset);
    return was_reset;
}

weir_status weir_cuda_context_of(int device, CUcontext *context)
{
    bool was_reset;
    WEIR_TRY(retain(device));
    *context = atomic_load(&devices[device].context);
    WEIR_TRY(weir_cuda_status(look_for_reset(&devices[device], &was_reset),
                              weir_cuda.cuCtxGetId ? "cuCtxGetId" : "cuPointerGetAttributes"));
    return was_reset ? weir_fail_reset(device) : WEIR_OK;
}

static WEIR_NOINLINE int ready_device_without_ids(void)
{
    CUcontext context;
    if (weir_cuda.cuCtxGetCurrent(&context) != CUDA_SUCCESS)
        return WEIR_NO_DEVICE;
    for (int device = 0; device < count; device++) {
        bool was_reset;
        if (weir_device_is_watched(device) && atomic_load(&devices[device].context) == context)
            return look_for_reset(&devices[device], &was_reset) == CUDA_SUCCESS && !was_reset ? device : WEIR_NO_DEVICE;
    }
    return WEIR_NO_DEVICE;
}

/* One id tells that the thread has a context, whose it is, and that it was not reset. */
int weir_cuda_ready_device(void)
{
    unsigned long long id;
    if (WEIR_UNLIKELY(!weir_cuda.cuCtxGetId))
        return ready_device_without_ids();
    if (WEIR_UNLIKELY(weir_cuda.cuCtxGetId(NULL, &id) != CUDA_SUCCESS))
        return WEIR_NO_DEVICE;
    for (uint64_t watched = atomic_load(&weir_watched_devices); watched; watched &= watched - 1) {
        if (atomic_load(&devices[__builtin_ctzll(watched)].id) == id)
            return __builtin_ctzll(watched);
    }
    return WEIR_NO_DEVICE;
}

/* A thread with no context is on device 0, and stays there unless that would make a context that nobody needs. */
weir_status weir_cuda_device_bind(int device)
{
    CUcontext context;
    bool stays = false;
    WEIR_TRY(weir_cuda_context_of(device, &context));
    WEIR_TRY(WEIR_CUDA(cuCtxGetCurrent, &context));
    if (context)
        return WEIR_OK;
    if (device != 0)
        WEIR_TRY(weir_driver.device_is_active(0, &stays));
    return weir_cuda_set_device(stays ? 0 : device);
}

weir_status weir_cuda_set_device(int device)
{
    CUcontext context;
    WEIR_TRY(weir_cuda_context_of(device, &context));
    return WEIR_CUDA(cuCtxSetCurrent, context);
}

void weir_cuda_device_hold(int device, bool holds)
{
    cuda_device *state = &devices[device];
    CUcontext context;
    bool active = false;
    pthread_mutex_lock(&state->retaining);
    if (state->retained && !holds)
        state->retained = weir_cuda.cuDevicePrimaryCtxRelease_v2(state->handle) != CUDA_SUCCESS;
    else if (!state->retained && holds && weir_device_is_watched(device) &&
             weir_driver.device_is_active(device, &active) == WEIR_OK && active)
        state->retained = weir_cuda.cuDevicePrimaryCtxRetain(&context, state->handle) == CUDA_SUCCESS;
    pthread_mutex_unlock(&state->retaining);
}

weir_status weir_cuda_enter(int device, weir_cuda_call_class call_class, weir_cuda_scope *scope)
{
    CUcontext current;
    CUcontext context;
    WEIR_TRY(weir_cuda_context_of(device, &context));
    WEIR_TRY(WEIR_CUDA(cuCtxGetCurrent, &current));
    *scope = (weir_cuda_scope){.context = context};
    if (current != scope->context) {
        WEIR_TRY(WEIR_CUDA(cuCtxPushCurrent_v2, scope->context));
        scope->pushed = true;
    }
    return call_class == WEIR_CUDA_CAPTURE_UNSAFE ? weir_cuda_relax(scope) : WEIR_OK;
}

weir_status weir_cuda_relax(weir_cuda_scope *scope)
{
    scope->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    weir_status status = WEIR_CUDA(cuThreadExchangeStreamCaptureMode, &scope->mode);
    scope->relaxed = status == WEIR_OK;
    return scope->relaxed ? WEIR_OK : weir_cuda_leave(scope, status);
}

weir_status weir_cuda_leave(weir_cuda_scope *scope, weir_status status)
{
    if (scope->relaxed)
        weir_cuda.cuThreadExchangeStreamCaptureMode(&scope->mode);
    if (scope->pushed)
        weir_cuda.cuCtxPopCurrent_v2(&scope->context);
    return status;
}
