#include "test/support/gpu_cuda.h"

#include <dlfcn.h>

#include "test/support/gpu_devices.h"
#include "test/support/gpu_vendor.h"
#include "test/support/kernels.h"

driver_calls cu;

static struct {
    CUcontext context;
    CUfunction kernels[GPU_KERNELS];
} devices[GPU_MAX_DEVICES];

const char *vendor_open(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    cr_assert_not_null(library, "these tests need a GPU: %s", dlerror());
#define WEIR_CUDA_CALL(symbol, since, parameters) gpu_load(library, #symbol, &cu.symbol);
#include "lib/backend/cuda_calls.def"
#include "test/fake/cuda_extra_calls.def"
#undef WEIR_CUDA_CALL
    gpu_watch_stand_in(library);
    assert_cuda(cu.cuInit(0));
    return "cuda";
}

const char *gpu_lack_of(gpu_ability ability)
{
    int version;
    if (ability != GPU_IDS && ability != GPU_DEVICE_EVENTS && ability != GPU_GRAPH_LIFETIME)
        return NULL;
    assert_cuda(cu.cuDriverGetVersion(&version));
    if (ability == GPU_GRAPH_LIFETIME)
        return version < 11030 ? "user objects need CUDA 11.3" : NULL;
    if (ability == GPU_IDS)
        return version < 12000 ? "ids need CUDA 12" : NULL;
    return version < 12050 ? "context events need CUDA 12.5" : NULL;
}

weir_memtype gpu_memtype(void)
{
    return WEIR_MEMTYPE_CUDA;
}

void vendor_use_device(int device, bool fresh)
{
    CUmodule module;
    if (fresh)
        assert_cuda(cu.cuDevicePrimaryCtxRetain(&devices[device].context, device));
    assert_cuda(cu.cuCtxSetCurrent(devices[device].context));
    if (!fresh)
        return;
    assert_cuda(cu.cuModuleLoadData(&module, kernel_source));
    /* Loading a kernel waits for the device, so it cannot be left until a stream is stalled. */
    for (gpu_kernel kernel = GPU_FILL; kernel < GPU_KERNELS; kernel++)
        assert_cuda(cu.cuModuleGetFunction(&devices[device].kernels[kernel], module, gpu_kernel_names[kernel]));
}

int gpu_current_device(void)
{
    CUdevice device;
    assert_cuda(cu.cuCtxGetDevice(&device));
    return device;
}

int vendor_reset_device(void)
{
    int device = gpu_current_device();
    assert_cuda(cu.cuDevicePrimaryCtxReset_v2(device));
    return device;
}

void vendor_launch(gpu_kernel kernel, void *stream, const void *ptr, size_t bytes, uint32_t value, void *flags)
{
    void *parameters[] = {&ptr, &bytes, &value, &flags};
    CUfunction function = devices[gpu_current_device()].kernels[kernel];
    unsigned width = bytes ? 128 : 1;
    assert_cuda(cu.cuLaunchKernel(function, bytes ? 8 : 1, 1, 1, width, 1, 1, 0, stream, parameters, NULL));
}

static void *new_stream(unsigned flags)
{
    CUstream stream;
    assert_cuda(cu.cuStreamCreate(&stream, flags));
    return stream;
}

void *gpu_stream(void)
{
    return new_stream(CU_STREAM_NON_BLOCKING);
}

void *gpu_blocking_stream(void)
{
    return new_stream(0);
}

void gpu_destroy_stream(void *stream)
{
    assert_cuda(cu.cuStreamDestroy_v2(stream));
}

void gpu_synchronize(void)
{
    assert_cuda(cu.cuCtxSynchronize());
}

void gpu_synchronize_stream(void *stream)
{
    assert_cuda(cu.cuStreamSynchronize(stream));
}

void gpu_follow(void *follower, void *leader)
{
    CUcontext context;
    CUevent event;
    assert_cuda(cu.cuStreamGetCtx(leader, &context));
    assert_cuda(cu.cuCtxPushCurrent_v2(context));
    assert_cuda(cu.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    assert_cuda(cu.cuEventRecord(event, leader));
    assert_cuda(cu.cuCtxPopCurrent_v2(&context));
    assert_cuda(cu.cuStreamWaitEvent(follower, event, 0));
    assert_cuda(cu.cuEventDestroy_v2(event));
}

void gpu_call_back(void *stream, void (*callback)(void *), void *argument)
{
    assert_cuda(cu.cuLaunchHostFunc(stream, callback, argument));
}

char *gpu_take_foreign(size_t bytes, weir_kind kind)
{
    CUdeviceptr address = 0;
    void *pinned = NULL;
    if (kind == WEIR_DEVICE)
        assert_cuda(cu.cuMemAlloc_v2(&address, bytes));
    else if (kind == WEIR_MANAGED)
        assert_cuda(cu.cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
    else
        assert_cuda(cu.cuMemHostAlloc(&pinned, bytes, CU_MEMHOSTALLOC_PORTABLE));
    return pinned ? pinned : (char *)(uintptr_t)address;
}

void gpu_free_foreign(void *ptr)
{
    assert_cuda(cu.cuMemFree_v2((uintptr_t)ptr));
}

void *gpu_base_of(const void *ptr)
{
    CUdeviceptr base = 0;
    CUpointer_attribute name = CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
    assert_cuda(cu.cuPointerGetAttributes(1, &name, (void *[]){&base}, (uintptr_t)ptr));
    return (void *)(uintptr_t)base;
}

int gpu_hint_of(const void *ptr, size_t bytes, gpu_hint hint)
{
    static const unsigned attributes[] = {CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION,
                                          CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION};
    int value;
    assert_cuda(cu.cuMemRangeGetAttribute(&value, sizeof value, attributes[hint], (uintptr_t)ptr, bytes));
    return value == CU_DEVICE_CPU ? WEIR_CPU : value == CU_DEVICE_INVALID ? GPU_NOWHERE : value;
}

bool gpu_has_all_pinned_flags(void *ptr)
{
    unsigned flags;
    assert_cuda(cu.cuMemHostGetFlags(&flags, ptr));
    return flags == (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED);
}

void gpu_begin_capture(void *stream)
{
    gpu_begin_capture_as(stream, GPU_CAPTURE_GLOBAL);
}

bool gpu_end_capture(void *stream)
{
    gpu_graph *graph = gpu_end_capture_as_graph(stream);
    if (graph)
        gpu_destroy_graph(graph);
    return graph != NULL;
}

void gpu_begin_capture_as(void *stream, gpu_capture_mode mode)
{
    static const CUstreamCaptureMode modes[] = {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                                CU_STREAM_CAPTURE_MODE_RELAXED};
    assert_cuda(cu.cuStreamBeginCapture_v2(stream, modes[mode]));
}

void gpu_ruin_capture(void *stream)
{
    cr_assert_eq(cu.cuStreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

gpu_graph *gpu_end_capture_as_graph(void *stream)
{
    CUgraph graph;
    return cu.cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS ? (gpu_graph *)graph : NULL;
}

gpu_graph *gpu_clone_graph(gpu_graph *graph)
{
    CUgraph clone;
    assert_cuda(cu.cuGraphClone(&clone, (CUgraph)graph));
    return (gpu_graph *)clone;
}

void gpu_destroy_graph(gpu_graph *graph)
{
    assert_cuda(cu.cuGraphDestroy((CUgraph)graph));
}

gpu_executable *gpu_instantiate(gpu_graph *graph)
{
    CUgraphExec executable;
    assert_cuda(cu.cuGraphInstantiate_v2(&executable, (CUgraph)graph, NULL, NULL, 0));
    return (gpu_executable *)executable;
}

void gpu_update_executable(gpu_executable *executable, gpu_graph *graph)
{
    CUgraphNode culprit;
    unsigned verdict;
    assert_cuda(cu.cuGraphExecUpdate((CUgraphExec)executable, (CUgraph)graph, &culprit, &verdict));
}

void gpu_launch_executable(void *stream, gpu_executable *executable)
{
    assert_cuda(cu.cuGraphLaunch((CUgraphExec)executable, stream));
}

void gpu_destroy_executable(gpu_executable *executable)
{
    assert_cuda(cu.cuGraphExecDestroy((CUgraphExec)executable));
}

bool gpu_is_active(int device)
{
    unsigned flags;
    int active;
    assert_cuda(cu.cuDevicePrimaryCtxGetState(device, &flags, &active));
    return active;
}

bool gpu_had_peer_access(int owner)
{
    CUcontext context;
    assert_cuda(cu.cuDevicePrimaryCtxRetain(&context, owner));
    return cu.cuCtxEnablePeerAccess(context, 0) == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}
