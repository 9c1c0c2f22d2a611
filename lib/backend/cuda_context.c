#include "lib/backend/cuda_context.h"

#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/status.h"

typedef struct {
    _Atomic(CUcontext) context; /* A reset keeps the handle, so this stays set once it is known. */
    atomic_ullong id;           /* Changes with a reset. */
    pthread_mutex_t retaining;  /* Held only while nothing can run on the device through weir anyway. */
    CUdevice handle;
    atomic_bool retained; /* Publishes `context` and `id`. */
} cuda_device;

static cuda_device devices[WEIR_MAX_DEVICES];
static int count;

weir_status weir_cuda_contexts_open(int device_count)
{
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
        if (weir_cuda_device_is_intact(device))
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

static weir_status retain_locked(cuda_device *state)
{
    CUcontext context;
    unsigned long long id = 0;
    WEIR_TRY(WEIR_CUDA(cuDevicePrimaryCtxRetain, &context, state->handle));
    weir_status status = weir_cuda.cuCtxGetId ? WEIR_CUDA(cuCtxGetId, context, &id) : WEIR_OK;
    if (status != WEIR_OK) {
        weir_cuda.cuDevicePrimaryCtxRelease_v2(state->handle);
        return status;
    }
    atomic_store(&state->context, context);
    atomic_store(&state->id, id);
    atomic_store(&state->retained, true);
    return WEIR_OK;
}

static weir_status retain(cuda_device *state)
{
    if (WEIR_LIKELY(atomic_load(&state->retained)))
        return WEIR_OK;
    pthread_mutex_lock(&state->retaining);
    weir_status status = atomic_load(&state->retained) ? WEIR_OK : retain_locked(state);
    pthread_mutex_unlock(&state->retaining);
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
        WEIR_TRY(retain(&devices[*device]));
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

static weir_status check_not_reset(int device)
{
    if (!weir_cuda.cuCtxGetId)
        return WEIR_OK;
    unsigned long long id = 0;
    CUresult result = weir_cuda.cuCtxGetId(atomic_load(&devices[device].context), &id);
    bool destroyed = result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT;
    if (WEIR_UNLIKELY(destroyed || (result == CUDA_SUCCESS && id != atomic_load(&devices[device].id))))
        return weir_fail(WEIR_ERR_STATE, "device %d was reset; call weir_device_forget(%d) before using it again",
                         device, device);
    return weir_cuda_status(result, "cuCtxGetId");
}

weir_status weir_cuda_context_of(int device, CUcontext *context)
{
    WEIR_TRY(retain(&devices[device]));
    *context = atomic_load(&devices[device].context);
    return check_not_reset(device);
}

weir_status weir_cuda_set_device(int device)
{
    CUcontext context;
    WEIR_TRY(weir_cuda_context_of(device, &context));
    return WEIR_CUDA(cuCtxSetCurrent, context);
}

bool weir_cuda_device_is_intact(int device)
{
    return atomic_load(&devices[device].retained) && check_not_reset(device) == WEIR_OK;
}

void weir_cuda_device_forget(int device)
{
    /* The reference is not given back: if the reset dropped it already, that would destroy the program's context. */
    atomic_store(&devices[device].retained, false);
}

weir_status weir_cuda_enter(int device, weir_cuda_call_class call_class, weir_cuda_scope *scope)
{
    CUcontext current;
    WEIR_TRY(retain(&devices[device]));
    WEIR_TRY(check_not_reset(device));
    WEIR_TRY(WEIR_CUDA(cuCtxGetCurrent, &current));
    *scope = (weir_cuda_scope){.context = atomic_load(&devices[device].context)};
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
