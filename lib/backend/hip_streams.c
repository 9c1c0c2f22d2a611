/* hip_streams.c: the operations of the HIP backend that make streams, ask about them and queue work on them. */
#include "lib/backend/hip_canary.h"
#include "lib/backend/hip_operations.h"
#include "lib/base/status.h"

static weir_status copy(int device, void *to, const void *from, size_t bytes, void *stream)
{
    return WEIR_HIP_ON(device, hipMemcpyAsync, to, from, bytes, hipMemcpyDefault, weir_hip_stream(stream));
}

static weir_status fill(int device, void *ptr, unsigned char value, size_t bytes, void *stream)
{
    return WEIR_HIP_ON(device, hipMemsetAsync, ptr, value, bytes, weir_hip_stream(stream));
}

static weir_status stream_create(int device, bool blocking, void **stream)
{
    hipStream_t created = NULL;
    WEIR_TRY(WEIR_HIP_ON(device, hipStreamCreateWithFlags, &created, blocking ? 0 : hipStreamNonBlocking));
    *stream = created;
    return WEIR_OK;
}

static weir_status stream_query(int device, void *stream, bool *done)
{
    weir_hip_scope scope;
    WEIR_TRY(weir_hip_enter(device, &scope));
    hipError_t result = WEIR_HIP_RESULT(hipStreamQuery, weir_hip_stream(stream));
    *done = result == hipSuccess;
    weir_hip_leave(&scope, WEIR_OK);
    if (result == hipErrorStreamCaptureUnsupported)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "HIP cannot query stream %p during this capture; query an event instead",
                         stream);
    return result == hipErrorNotReady ? WEIR_OK : weir_hip_status(result, "hipStreamQuery");
}

static weir_status inspect_here(hipStream_t stream, weir_stream_state *state)
{
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    hipError_t result = WEIR_HIP_RESULT(hipStreamIsCapturing, stream, &capture);
    *state = (weir_stream_state){.capturing = capture != hipStreamCaptureStatusNone};
    /* The default stream gives this while a blocking stream captures. */
    if (result == hipErrorStreamCaptureImplicit)
        state->capturing = true;
    else
        WEIR_TRY(weir_hip_status(result, "hipStreamIsCapturing"));
    if (state->capturing || !weir_hip.hipStreamGetId)
        return WEIR_OK;
    unsigned long long id = 0;
    weir_status status = WEIR_HIP(hipStreamGetId, stream, &id);
    state->id = id;
    return status;
}

static weir_status stream_inspect(int device, void *stream, weir_stream_state *state)
{
    weir_hip_scope scope;
    WEIR_TRY(weir_hip_enter_stream(device, stream, &scope));
    return weir_hip_leave(&scope, inspect_here(weir_hip_stream(stream), state));
}

/* The default stream never captures, and some versions fail if asked about it. None promises that no id is 0. */
static weir_status capture_identify(int device, void *stream, uint64_t *id)
{
    weir_hip_scope scope;
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    unsigned long long runtimes_id = 0;
    WEIR_TRY(weir_hip_enter_stream(device, stream, &scope));
    weir_status status =
        weir_hip_stream(stream) ? WEIR_HIP(hipStreamGetCaptureInfo, stream, &capture, &runtimes_id) : WEIR_OK;
    *id = status == WEIR_OK && capture == hipStreamCaptureStatusActive ? runtimes_id + 1 : 0;
    return weir_hip_leave(&scope, status);
}

static weir_status synchronize_here(int device, void *stream)
{
    weir_stream_state state;
    hipError_t result = WEIR_HIP_RESULT(hipStreamSynchronize, weir_hip_stream(stream));
    /* Before ROCm 6.1, any other stream's capture forbids that call, even in relaxed mode. */
    if (result == hipErrorStreamCaptureUnsupported && inspect_here(weir_hip_stream(stream), &state) == WEIR_OK &&
        !state.capturing)
        return weir_hip_outlast(device, stream);
    return weir_hip_status(result, "hipStreamSynchronize");
}

static weir_status stream_synchronize(int device, void *stream)
{
    weir_hip_scope scope;
    WEIR_TRY(weir_hip_enter(device, &scope));
    return weir_hip_leave(&scope, synchronize_here(device, stream));
}

/* HIP's destroy waits too, but hides the stream from hipDeviceSynchronize first. Another thread could then reclaim
 * blocks that its work still uses. A stream that has failed, or is capturing, must go all the same. */
static weir_status stream_destroy(int device, void *stream)
{
    weir_stream_state state;
    if (stream_inspect(device, stream, &state) == WEIR_OK && !state.capturing)
        stream_synchronize(device, stream);
    return WEIR_HIP_ON(device, hipStreamDestroy, stream);
}

static weir_status stream_device(void *stream, int *device)
{
    *device = weir_hip.hipGetStreamDeviceId(stream);
    return *device >= 0
               ? weir_hip_watch(*device)
               : weir_fail(WEIR_ERR_INVALID, "%p is not a stream of this HIP runtime, or was destroyed", stream);
}

void weir_hip_add_stream_operations(weir_backend *backend)
{
    backend->copy = copy;
    backend->fill = fill;
    backend->stream_create = stream_create;
    backend->stream_destroy = stream_destroy;
    backend->stream_query = stream_query;
    backend->stream_synchronize = stream_synchronize;
    backend->stream_inspect = stream_inspect;
    backend->stream_device = stream_device;
    backend->capture_identify = capture_identify;
}
