#include "test/support/gpu_hip.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "test/support/gpu_devices.h"
#include "test/support/gpu_vendor.h"
#include "test/support/hip_kernels.h"

runtime_calls hip;

static hipFunction_t kernels[GPU_MAX_DEVICES][GPU_KERNELS];
static void *code[GPU_MAX_DEVICES];

const char *vendor_open(void)
{
    void *library = dlopen("libamdhip64.so", RTLD_NOW);
    cr_assert_not_null(library, "these tests need ROCm: %s", dlerror());
#define WEIR_HIP_CALL(symbol, since, result, parameters) gpu_load(library, #symbol, &hip.symbol);
#include "lib/backend/hip_calls.def"
#include "test/fake/hip/hip_extra_calls.def"
#undef WEIR_HIP_CALL
    gpu_watch_stand_in(library);
    assert_hip(hip.hipInit(0));
    return "hip";
}

bool hip_is_at_least(int major, int minor)
{
    int version;
    assert_hip(hip.hipRuntimeGetVersion(&version));
    return version >= WEIR_HIP_VERSION(major, minor);
}

const char *gpu_lack_of(gpu_ability ability)
{
    if (ability == GPU_IDS)
        return "HIP has no contexts";
    if (ability == GPU_GRAPH_LIFETIME)
        return "on HIP, an executable can outlive the user objects of its graph";
    return ability == GPU_DEVICE_EVENTS ? "HIP has no event for a whole device" : NULL;
}

weir_memtype gpu_memtype(void)
{
    return WEIR_MEMTYPE_HIP;
}

void vendor_use_device(int device, bool fresh)
{
    hipModule_t module;
    assert_hip(hip.hipSetDevice(device));
    if (!fresh)
        return;
    if (gpu_is_real() && !code[device])
        code[device] = hip_compile_kernels(NULL);
    assert_hip(hip.hipModuleLoadData(&module, code[device]));
    for (gpu_kernel kernel = GPU_FILL; kernel < GPU_KERNELS; kernel++)
        assert_hip(hip.hipModuleGetFunction(&kernels[device][kernel], module, gpu_kernel_names[kernel]));
}

int gpu_current_device(void)
{
    int device;
    assert_hip(hip.hipGetDevice(&device));
    return device;
}

int vendor_reset_device(void)
{
    assert_hip(hip.hipDeviceReset());
    return gpu_current_device();
}

void vendor_launch(gpu_kernel kernel, void *stream, const void *ptr, size_t bytes, uint32_t value, void *flags)
{
    assert_hip(hip.hipModuleLaunchKernel(kernels[gpu_current_device()][kernel], bytes ? 8 : 1, 1, 1, bytes ? 128 : 1, 1,
                                         1, 0, stream, (void *[]){&ptr, &bytes, &value, &flags}, NULL));
}

static void *stream_with(unsigned flags)
{
    hipStream_t stream;
    assert_hip(hip.hipStreamCreateWithFlags(&stream, flags));
    return stream;
}

void *gpu_stream(void)
{
    return stream_with(hipStreamNonBlocking);
}

void *gpu_blocking_stream(void)
{
    return stream_with(0);
}

void gpu_destroy_stream(void *stream)
{
    assert_hip(hip.hipStreamDestroy(stream));
}

void gpu_synchronize(void)
{
    assert_hip(hip.hipDeviceSynchronize());
}

void gpu_synchronize_stream(void *stream)
{
    assert_hip(hip.hipStreamSynchronize(stream));
}

void gpu_follow(void *follower, void *leader)
{
    hipEvent_t event;
    int device = gpu_current_device();
    assert_hip(hip.hipSetDevice(hip.hipGetStreamDeviceId(leader)));
    assert_hip(hip.hipEventCreateWithFlags(&event, hipEventDisableTiming));
    assert_hip(hip.hipEventRecord(event, leader));
    assert_hip(hip.hipSetDevice(device));
    assert_hip(hip.hipStreamWaitEvent(follower, event, 0));
    assert_hip(hip.hipEventDestroy(event));
}

typedef struct {
    void (*callback)(void *);
    void *argument;
} host_function;

static void run_host_function(hipStream_t stream, hipError_t status, void *argument)
{
    host_function *function = argument;
    (void)stream;
    assert_hip(status);
    function->callback(function->argument);
    free(function);
}

/* ROCm 5.2 has no hipLaunchHostFunc. */
void gpu_call_back(void *stream, void (*callback)(void *), void *argument)
{
    host_function *function = malloc(sizeof *function);
    if (!function)
        abort();
    *function = (host_function){callback, argument};
    assert_hip(hip.hipStreamAddCallback(stream, run_host_function, function, 0));
}

char *gpu_take_foreign(size_t bytes, weir_kind kind)
{
    void *ptr;
    assert_hip(kind == WEIR_DEVICE    ? hip.hipMalloc(&ptr, bytes)
               : kind == WEIR_MANAGED ? hip.hipMallocManaged(&ptr, bytes, hipMemAttachGlobal)
                                      : hip.hipHostMalloc(&ptr, bytes, hipHostMallocPortable | hipHostMallocCoherent));
    return ptr;
}

void gpu_free_foreign(void *ptr)
{
    assert_hip(hip.hipFree(ptr));
}

void *gpu_base_of(const void *ptr)
{
    void *base;
    size_t bytes;
    assert_hip(hip.hipMemGetAddressRange(&base, &bytes, (void *)ptr));
    return base;
}

int gpu_hint_of(const void *ptr, size_t bytes, gpu_hint hint)
{
    unsigned attribute = hint == GPU_READ_MOSTLY          ? hipMemRangeAttributeReadMostly
                         : hint == GPU_PREFERRED_LOCATION ? hipMemRangeAttributePreferredLocation
                                                          : hipMemRangeAttributeLastPrefetchLocation;
    int value;
    assert_hip(hip.hipMemRangeGetAttribute(&value, sizeof value, attribute, ptr, bytes));
    return value == hipCpuDeviceId ? WEIR_CPU : value == hipInvalidDeviceId ? GPU_NOWHERE : value;
}

bool gpu_has_all_pinned_flags(void *ptr)
{
    const unsigned all = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocWriteCombined;
    unsigned flags;
    assert_hip(hip.hipHostGetFlags(&flags, ptr));
    return (flags & all) == all;
}

void gpu_begin_capture(void *stream)
{
    assert_hip(hip.hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
}

bool gpu_end_capture(void *stream)
{
    hipGraph_t graph;
    return hip.hipStreamEndCapture(stream, &graph) == hipSuccess;
}

bool gpu_is_active(int device)
{
    int active;
    assert_hip(hip.hipDevicePrimaryCtxGetState(device, NULL, &active));
    return active;
}

bool gpu_had_peer_access(int owner)
{
    return hip.hipDeviceEnablePeerAccess(owner, 0) == hipErrorPeerAccessAlreadyEnabled;
}
