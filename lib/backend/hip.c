/* hip.c: the backend table over HIP's runtime API, and its operations on devices. */
#include "lib/backend/hip_canary.h"
#include "lib/backend/hip_operations.h"
#include "lib/base/status.h"

static weir_status set_device(int device)
{
    return WEIR_HIP(hipSetDevice, device);
}

static weir_status device_describe(int device, weir_device_attributes *attributes)
{
    WEIR_TRY(WEIR_HIP(hipDeviceGetName, attributes->name, (int)sizeof attributes->name, device));
    return WEIR_HIP(hipDeviceTotalMem, &attributes->total_bytes, device);
}

static weir_status device_bus(int device, char *address, size_t room)
{
    return WEIR_HIP(hipDeviceGetPCIBusId, address, (int)room, device);
}

static weir_status device_free_bytes(int device, size_t *bytes)
{
    size_t total;
    return WEIR_HIP_ON(device, hipMemGetInfo, bytes, &total);
}

/* To HIP, a device is active once it has had work or, in later versions, memory. */
static weir_status device_is_active(int device, bool *active)
{
    unsigned flags;
    int state = 0;
    weir_status status = WEIR_HIP(hipDevicePrimaryCtxGetState, device, &flags, &state);
    *active = state != 0;
    return status;
}

static weir_status on_device(int device, void (*work)(void *), void *argument)
{
    weir_hip_scope scope;
    WEIR_TRY(weir_hip_enter(device, &scope));
    work(argument);
    return weir_hip_leave(&scope, WEIR_OK);
}

static weir_status device_synchronize(int device)
{
    return WEIR_HIP_ON(device, hipDeviceSynchronize, );
}

static weir_status enable_peer(int device, int owner, bool *possible)
{
    int answer;
    weir_hip_scope scope;
    WEIR_TRY(WEIR_HIP(hipDeviceCanAccessPeer, &answer, device, owner));
    *possible = answer != 0;
    if (!*possible)
        return WEIR_OK;
    WEIR_TRY(weir_hip_enter(device, &scope));
    hipError_t result = WEIR_HIP_RESULT(hipDeviceEnablePeerAccess, owner, 0);
    result = result == hipErrorPeerAccessAlreadyEnabled ? hipSuccess : result;
    return weir_hip_leave(&scope, weir_hip_status(result, "hipDeviceEnablePeerAccess"));
}

weir_status weir_hip_open(weir_backend *backend, const weir_config *config, bool *absent)
{
    int device_count = 0;
    WEIR_TRY(weir_hip_load(config->backend == WEIR_BACKEND_HIP, &device_count, absent));
    *backend = (weir_backend){
        .name = "hip",
        .device_memtype = WEIR_MEMTYPE_HIP,
        .device_count = device_count,
        .has_stream_ids = weir_hip.hipStreamGetId != NULL,
        .hides_ending_streams = true,
        .events_survive_reset = true,
        .current_device = weir_hip_current_device,
        .set_device = set_device,
        .on_device = on_device,
        .device_describe = device_describe,
        .device_bus = device_bus,
        .device_free_bytes = device_free_bytes,
        .device_is_active = device_is_active,
        .device_synchronize = device_synchronize,
        .enable_peer = enable_peer,
    };
    weir_hip_add_canary_operations(backend);
    weir_hip_add_memory_operations(backend);
    weir_hip_add_stream_operations(backend);
    weir_hip_add_event_operations(backend);
    return WEIR_OK;
}
