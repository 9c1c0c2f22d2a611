/* cuda.c: the backend table over the CUDA driver API, which never touches the runtime's last error. */
#include "lib/backend/cuda_context.h"
#include "lib/backend/cuda_copies.h"
#include "lib/backend/cuda_graphs.h"
#include "lib/backend/cuda_own_streams.h"
#include "lib/backend/cuda_pages.h"
#include "lib/backend/cuda_pinned.h"
#include "lib/backend/cuda_waits.h"
#include "lib/backend/cuda_work.h"
#include "lib/backend/table.h"
#include "lib/backend/watched.h"
#include "lib/base/status.h"

static weir_status on_device(int device, void (*work)(void *), void *argument)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    work(argument);
    return weir_cuda_leave(&scope, WEIR_OK);
}

static weir_status device_describe(int device, weir_device_attributes *attributes)
{
    CUdevice handle = weir_cuda_device_handle(device);
    WEIR_TRY(WEIR_CUDA(cuDeviceGetName, attributes->name, (int)sizeof attributes->name, handle));
    return WEIR_CUDA(cuDeviceTotalMem_v2, &attributes->total_bytes, handle);
}

static weir_status device_bus(int device, char *address, size_t room)
{
    return WEIR_CUDA(cuDeviceGetPCIBusId, address, (int)room, weir_cuda_device_handle(device));
}

static weir_status device_free_bytes(int device, size_t *bytes)
{
    size_t total;
    return WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuMemGetInfo_v2, bytes, &total);
}

static weir_status device_is_active(int device, bool *active)
{
    unsigned flags;
    int state;
    WEIR_TRY(WEIR_CUDA(cuDevicePrimaryCtxGetState, weir_cuda_device_handle(device), &flags, &state));
    *active = state != 0;
    return WEIR_OK;
}

static weir_status device_synchronize(int device)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    return weir_cuda_leave(&scope, weir_cuda_status(weir_cuda.cuCtxSynchronize(), "cuCtxSynchronize"));
}

static weir_status enable_peer(int device, int owner, bool *possible)
{
    int answer;
    CUcontext owners_context;
    weir_cuda_scope scope;
    WEIR_TRY(
        WEIR_CUDA(cuDeviceCanAccessPeer, &answer, weir_cuda_device_handle(device), weir_cuda_device_handle(owner)));
    *possible = answer != 0;
    if (!*possible)
        return WEIR_OK;
    WEIR_TRY(weir_cuda_context_of(owner, &owners_context));
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    CUresult result = weir_cuda.cuCtxEnablePeerAccess(owners_context, 0);
    bool enabled = result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    return weir_cuda_leave(&scope, enabled ? WEIR_OK : weir_cuda_status(result, "cuCtxEnablePeerAccess"));
}

static void device_forget(int device)
{
    weir_cuda_drop_unregistered(device);
    weir_cuda_own_streams_drop(device, false);
    weir_cuda_waits_forget(device);
    weir_device_unwatch(device);
}

static void close_backend(void)
{
    for (int device = 0; device < weir_driver.device_count; device++) {
        weir_cuda_waits_close(device);
        weir_cuda_drop_unregistered(device);
        weir_cuda_own_streams_drop(device, true);
    }
    weir_cuda_contexts_close();
}

static weir_status allocate(weir_allocation *allocation)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(allocation->device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    weir_cuda_own_streams_prepare(allocation->device);
    if (allocation->kind == WEIR_PINNED)
        return weir_cuda_leave(&scope, weir_cuda_allocate_pinned(allocation));
    CUdeviceptr address = 0;
    bool managed = allocation->kind == WEIR_MANAGED;
    CUresult result = managed ? weir_cuda.cuMemAllocManaged(&address, allocation->bytes, CU_MEM_ATTACH_GLOBAL)
                              : weir_cuda.cuMemAlloc_v2(&address, allocation->bytes);
    allocation->base = result == CUDA_SUCCESS ? (void *)(uintptr_t)address : NULL;
    return weir_cuda_leave(&scope, weir_cuda_refusal(result, managed ? "cuMemAllocManaged" : "cuMemAlloc"));
}

static weir_status release(const weir_allocation *allocation)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(allocation->device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    return weir_cuda_leave(&scope, allocation->kind == WEIR_PINNED
                                       ? weir_cuda_release_pinned(allocation)
                                       : WEIR_CUDA(cuMemFree_v2, (uintptr_t)allocation->base));
}

static weir_status query_pointer(const void *ptr, weir_allocation *allocation)
{
    unsigned type = 0;
    unsigned managed = 0;
    int device = 0;
    CUdeviceptr base = 0;
    size_t bytes = 0;
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type, &managed, &device, &base, &bytes};
    CUresult result = weir_cuda.cuPointerGetAttributes(WEIR_COUNT(names), names, values, (uintptr_t)ptr);

    /* Drivers answer for an address that they do not know either with this error or with no type. */
    if (result == CUDA_ERROR_INVALID_VALUE || (result == CUDA_SUCCESS && type == 0)) {
        *allocation = (weir_allocation){.kind = WEIR_HOST, .device = WEIR_NO_DEVICE};
        return WEIR_OK;
    }
    WEIR_TRY(weir_cuda_status(result, "cuPointerGetAttributes"));
    *allocation =
        (weir_allocation){.kind = WEIR_DEVICE, .device = device, .base = (void *)(uintptr_t)base, .bytes = bytes};
    if (managed)
        allocation->kind = WEIR_MANAGED;
    else if (type == CU_MEMORYTYPE_HOST)
        allocation->kind = WEIR_PINNED;
    return WEIR_OK;
}

/* Asking a capturing stream for its id would ruin the capture, so the order matters. */
static weir_status inspect_in_context(void *stream, weir_stream_state *state)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = weir_cuda.cuStreamIsCapturing(stream, &capture);
    unsigned long long id = 0;
    /* That error means the legacy stream while a blocking stream captures. */
    state->capturing = result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || capture != CU_STREAM_CAPTURE_STATUS_NONE;
    if (state->capturing)
        return WEIR_OK;
    WEIR_TRY(weir_cuda_status(result, "cuStreamIsCapturing"));
    if (weir_cuda.cuStreamGetId)
        WEIR_TRY(WEIR_CUDA(cuStreamGetId, stream, &id));
    state->id = id;
    return WEIR_OK;
}

static weir_status stream_inspect(int device, void *stream, weir_stream_state *state)
{
    if (device == WEIR_NO_DEVICE)
        return inspect_in_context(stream, state);
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_SAFE, &scope));
    return weir_cuda_leave(&scope, inspect_in_context(stream, state));
}

static uint64_t stream_key(void *stream, bool binds)
{
    CUcontext context;
    CUstreamCaptureStatus capture;
    unsigned long long id;
    bool known = (!binds || (weir_cuda.cuCtxGetCurrent(&context) == CUDA_SUCCESS && context)) &&
                 weir_cuda.cuStreamIsCapturing(stream, &capture) == CUDA_SUCCESS &&
                 capture == CU_STREAM_CAPTURE_STATUS_NONE && weir_cuda.cuStreamGetId(stream, &id) == CUDA_SUCCESS;
    return WEIR_LIKELY(known) ? id + 1 : 0;
}

static weir_status stream_device(void *stream, int *device)
{
    CUcontext context;
    weir_cuda_scope scope;
    CUresult result = weir_cuda.cuStreamGetCtx(stream, &context);
    if (result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) {
        *device = WEIR_NO_DEVICE;
        return weir_fail(WEIR_ERR_STATE, "the capture on stream %p has failed; end it first", stream);
    }
    WEIR_TRY(weir_cuda_status(result, "cuStreamGetCtx"));
    WEIR_TRY(weir_cuda_device_of(context, device));
    WEIR_TRY(weir_cuda_enter(*device, WEIR_CUDA_CAPTURE_SAFE, &scope));
    return weir_cuda_leave(&scope, WEIR_OK);
}

static weir_status event_create(int device, void **event)
{
    CUevent created;
    WEIR_TRY(WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuEventCreate, &created, CU_EVENT_DISABLE_TIMING));
    *event = created;
    return WEIR_OK;
}

static void event_destroy(int device, void *event)
{
    (void)WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuEventDestroy_v2, event);
}

static weir_status event_record(int device, void *event, void *stream)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_SAFE, &scope));
    return weir_cuda_leave(&scope, stream ? WEIR_CUDA(cuEventRecord, event, stream)
                                          : WEIR_CUDA(cuCtxRecordEvent, scope.context, event));
}

static weir_status event_record_own(void *event, void *stream)
{
    return WEIR_CUDA(cuEventRecord, event, stream);
}

static weir_status event_query(int device, void *event, bool *done)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    return weir_cuda_leave(&scope, weir_cuda_progress(weir_cuda.cuEventQuery(event), "cuEventQuery", done));
}

static weir_status event_synchronize(int device, void *event)
{
    return WEIR_CUDA_ON(device, WEIR_CUDA_CAPTURE_UNSAFE, cuEventSynchronize, event);
}

weir_status weir_cuda_open(weir_backend *backend, const weir_config *config, bool *absent)
{
    (void)config;
    int device_count;
    WEIR_TRY(weir_cuda_load(&device_count, absent));
    WEIR_TRY(weir_cuda_contexts_open(device_count));
    weir_cuda_prepare_pinned();
    *backend = (weir_backend){
        .name = "cuda",
        .device_memtype = WEIR_MEMTYPE_CUDA,
        .device_count = device_count,
        .has_stream_ids = weir_cuda.cuStreamGetId != NULL,
        .has_device_events = weir_cuda.cuCtxRecordEvent != NULL,
        .device_events_ruin_captures = true,
        .close = close_backend,
        .current_device = weir_cuda_current_device,
        .set_device = weir_cuda_set_device,
        .ready_device = weir_cuda_ready_device,
        .device_bind = weir_cuda_device_bind,
        .on_device = on_device,
        .device_describe = device_describe,
        .device_bus = device_bus,
        .device_free_bytes = device_free_bytes,
        .device_is_active = device_is_active,
        .device_synchronize = device_synchronize,
        .device_was_reset = weir_cuda_device_was_reset,
        .device_forget = device_forget,
        .device_hold = weir_cuda_device_hold,
        .enable_peer = enable_peer,
        .allocate = allocate,
        .release = release,
        .release_at_once = weir_cuda_release_at_once,
        .query_pointer = query_pointer,
        .stream_inspect = stream_inspect,
        .stream_key = weir_cuda.cuStreamGetId ? stream_key : NULL,
        .stream_device = stream_device,
        .stream_wait = weir_cuda_stream_wait,
        .event_create = event_create,
        .event_destroy = event_destroy,
        .event_record = event_record,
        .event_record_own = weir_cuda.cuStreamGetId ? event_record_own : NULL,
        .event_record_behind_default = weir_cuda_record_behind_default,
        .event_query = event_query,
        .event_synchronize = event_synchronize,
    };
    weir_cuda_add_work_operations(backend);
    weir_cuda_add_copy_operations(backend);
    weir_cuda_add_page_operations(backend);
    weir_cuda_add_graph_operations(backend);
    return WEIR_OK;
}
