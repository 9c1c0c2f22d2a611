/* hip_devices.c: the runtime's functions for devices, and its last error. */
#include <stdio.h>
#include <stdlib.h>

#include "test/fake/hip/hip_state.h"

_Thread_local int hip_device;
_Thread_local uint64_t hip_thread_calls;
bool hip_active[MODEL_MAX_DEVICES];

static _Thread_local hipError_t last_error;
static bool peers[MODEL_MAX_DEVICES][MODEL_MAX_DEVICES];

static int setting(const char *name, int fallback)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : fallback;
}

static __attribute__((constructor)) void choose_machine(void)
{
    fake_gpu.version = setting("FAKE_HIP_VERSION", WEIR_HIP_VERSION(7, 1));
    fake_gpu.devices = setting("FAKE_HIP_DEVICES", 1);
}

hipError_t hip_begin_call(const char *name)
{
    hipError_t injected = model_begin_call(name);
    hip_thread_calls++;
    return injected || fake_gpu.devices > 0 ? injected : hipErrorNoDevice;
}

hipError_t hip_end_call(hipError_t result)
{
    model_unlock();
    if (!SINCE(7, 0) || (result != hipSuccess && result != hipErrorNotReady))
        last_error = result;
    return result;
}

hipError_t hipPeekAtLastError(void)
{
    return last_error;
}

hipError_t hipGetLastError(void)
{
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

const char *hipGetErrorName(hipError_t error)
{
    return error == hipErrorIllegalAddress ? "hipErrorIllegalAddress" : "hipErrorUnknown";
}

/* This one works with no device. */
hipError_t hipRuntimeGetVersion(int *version)
{
    *version = fake_gpu.version;
    return hip_end_call(model_begin_call(__func__));
}

static bool exists(int device)
{
    return device >= 0 && device < fake_gpu.devices;
}

/* Runs `statement` if there is such a device. */
#define ON_DEVICE(device, statement) (exists(device) ? ((statement), hipSuccess) : hipErrorInvalidDevice)

static hipError_t synchronize(void)
{
    if (SINCE(6, 2))
        PASS_ON(hip_forbid_captures());
    model_clock now = model_device_now(hip_device);
    model_host_wait(&now);
    return hipSuccess;
}

/* Events survive a reset. */
static hipError_t reset(void)
{
    model_clock now = model_device_now(hip_device);
    model_host_wait(&now);
    hip_destroy_streams(hip_device);
    model_free_device(hip_device);
    return hipSuccess;
}

/* Devices are joined in pairs: 0 with 1, 2 with 3, and so on. */
static bool are_linked(int device, int other)
{
    return (device ^ other) == 1;
}

static hipError_t enable_peer(int owner)
{
    if (!exists(owner) || !are_linked(hip_device, owner))
        return hipErrorInvalidDevice;
    bool already = peers[hip_device][owner];
    peers[hip_device][owner] = true;
    return already ? hipErrorPeerAccessAlreadyEnabled : hipSuccess;
}

bool hip_can_reach(int device, const model_allocation *allocation)
{
    return allocation->kind != MODEL_DEVICE || allocation->device == device || peers[device][allocation->device];
}

hipError_t hipInit(unsigned flags)
{
    RUNTIME_CALL(flags ? hipErrorInvalidValue : hipSuccess);
}

hipError_t hipGetDeviceCount(int *count)
{
    *count = fake_gpu.devices;
    RUNTIME_CALL(hipSuccess);
}

hipError_t hipGetDevice(int *device)
{
    RUNTIME_CALL((*device = hip_device, hipSuccess));
}

hipError_t hipSetDevice(int device)
{
    RUNTIME_CALL(ON_DEVICE(device, hip_device = device));
}

hipError_t hipDeviceGetPCIBusId(char *address, int length, int device)
{
    RUNTIME_CALL(ON_DEVICE(device, snprintf(address, (size_t)length, "fa4e:%02x:00.0", (unsigned)device)));
}

hipError_t hipDeviceGetName(char *name, int length, int device)
{
    RUNTIME_CALL(ON_DEVICE(device, snprintf(name, (size_t)length, "Stand-in AMD GPU %d", device)));
}

hipError_t hipDeviceTotalMem(size_t *bytes, int device)
{
    RUNTIME_CALL(ON_DEVICE(device, *bytes = fake_gpu.capacity));
}

hipError_t hipDevicePrimaryCtxGetState(int device, unsigned *flags, int *active)
{
    RUNTIME_CALL(ON_DEVICE(device, (flags ? *flags = 0 : 0, *active = hip_active[device])));
}

hipError_t hipDeviceSynchronize(void)
{
    RUNTIME_CALL(synchronize());
}

hipError_t hipDeviceReset(void)
{
    RUNTIME_CALL(reset());
}

hipError_t hipDeviceCanAccessPeer(int *answer, int device, int owner)
{
    RUNTIME_CALL(exists(owner) ? ON_DEVICE(device, *answer = are_linked(device, owner)) : hipErrorInvalidDevice);
}

hipError_t hipDeviceEnablePeerAccess(int owner, unsigned flags)
{
    RUNTIME_CALL(flags ? hipErrorInvalidValue : enable_peer(owner));
}
