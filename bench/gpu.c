#include "bench/gpu.h"

#include <dlfcn.h>

#include "bench/library.h"
#include "bench/process.h"
#include "bench/support.h"

enum {
    STREAM_NON_BLOCKING = 1,
    COPY_TO_DEVICE = 1,
    COPY_TO_HOST = 2,
    EVENT_WITHOUT_TIMING = 2,
    POOL_RELEASE_THRESHOLD = 4,
    IPC_HANDLE_BYTES = 64,
    PAGE_BYTES = 2 << 20,
    MOST_BALLAST_BYTES = 1 << 30 /* In one piece. */
};

#define STAMP_KERNEL(name, before, after)                                                                              \
    ".visible .entry " name "(.param .u64 block, .param .u64 bytes, .param .u32 stamp, .param .u64 errors) {\n"        \
    ".reg .u64 %block, %errors, %clock_now, %until; .reg .u32 %stamp, %found; .reg .pred %go;\n"                       \
    "ld.param.u64 %block, [block]; ld.param.u32 %stamp, [stamp]; ld.param.u64 %errors, [errors];\n" before             \
    "mov.u64 %until, %globaltimer; add.u64 %until, %until, 50000;\n"                                                   \
    "WAIT: mov.u64 %clock_now, %globaltimer; setp.lt.u64 %go, %clock_now, %until; @%go bra WAIT;\n" after "ret;\n}\n"

/* The producer writes first and the consumer reads last, so that a block that is reused too early shows. */
// clang-format off
static const char kernel_source[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry touch(.param .u64 block) {\n"
    ".reg .u64 %block; ld.param.u64 %block, [block]; st.u8 [%block], 1; ret;\n}\n"
    STAMP_KERNEL("fill", "st.volatile.u32 [%block], %stamp;\n", "")
    STAMP_KERNEL("check", "", "ld.volatile.u32 %found, [%block]; setp.ne.u32 %go, %found, %stamp;\n"
                              "@%go atom.add.u32 %found, [%errors], 1;\n");
// clang-format on

gpu_allocators gpu_vendor;
void *gpu_streams[GPU_STREAMS];

static struct {
    int (*cuInit)(unsigned);
    int (*cuDeviceGet)(int *, int);
    int (*cuDevicePrimaryCtxRetain)(void **, int);
    int (*cuCtxSetCurrent)(void *);
    int (*cuCtxSynchronize)(void);
    int (*cuStreamCreate)(void **, unsigned);
    int (*cuModuleLoadData)(void **, const void *);
    int (*cuModuleGetFunction)(void **, void *, const char *);
    int (*cuLaunchKernel)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
                          void **);
    int (*cuDeviceGetDefaultMemPool)(void **, int);
    int (*cuMemPoolSetAttribute)(void *, int, void *);
    int (*cuMemGetInfo_v2)(size_t *, size_t *);
    int (*cuMemAlloc_v2)(void **, size_t);
    int (*cuMemFree_v2)(void *);
    int (*cuIpcGetMemHandle)(void *, void *);
    int (*cuEventCreate)(void **, unsigned);
    int (*cuEventRecord)(void *, void *);
    int (*cuStreamWaitEvent)(void *, void *, unsigned);
    int (*cuMemPoolTrimTo)(void *, size_t);
    int (*cuPointerGetAttributes)(unsigned, int *, void **, const void *);
    int (*cuMemcpyAsync)(void *, const void *, size_t, void *);
    int (*cuStreamSynchronize)(void *);
} driver;

static int (*runtime_copy)(void *, const void *, size_t, int, void *);

static void *context;
static void *pool;
static void *touch;
static void *produce;
static void *consume;
static void *produced;
static uint32_t *spoilt_blocks;

#define CALL(name, ...) gpu_check(driver.name(__VA_ARGS__), #name)
#define LOAD(handle, name) library_find(handle, #name, &driver.name)

void gpu_fail(int result, const char *what)
{
    process_fail("%s failed with CUDA error %d", what, result);
}

/* Asks for what the runtime's query gives: type, device and host addresses, managed or not, and device. */
static int query_driver(void *answer, const void *ptr)
{
    uint64_t *cells = answer;
    int names[] = {2, 3, 4, 8, 9};
    void *values[] = {cells, cells + 1, cells + 2, cells + 3, cells + 4};
    return driver.cuPointerGetAttributes(5, names, values, ptr);
}

/* A runtime that is newer than the driver loads, but cannot start. */
static void *open_runtime(void)
{
    static const char *const names[] = {"libcudart.so", "libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        void *runtime = dlopen(names[index], RTLD_NOW);
        if (!runtime)
            continue;
        library_find(runtime, "cudaFree", &gpu_vendor.free);
        if (gpu_vendor.free(NULL) == 0)
            return runtime;
    }
    return NULL;
}

static void load_allocators(void *handle)
{
    void *runtime = open_runtime();
    void *source = runtime ? runtime : handle;
    gpu_vendor.plain_name = runtime ? "cudaMalloc" : "cuMemAlloc";
    gpu_vendor.pooled_name = runtime ? "cudaMallocAsync" : "cuMemAllocAsync";
    gpu_vendor.pinned_name = runtime ? "cudaMallocHost" : "cuMemAllocHost";
    gpu_vendor.query_name = runtime ? "cudaPointerGetAttributes" : "cuPointerGetAttributes";
    library_find(source, runtime ? "cudaMalloc" : "cuMemAlloc_v2", &gpu_vendor.allocate);
    library_find(source, runtime ? "cudaFree" : "cuMemFree_v2", &gpu_vendor.free);
    library_find(source, runtime ? "cudaMallocManaged" : "cuMemAllocManaged", &gpu_vendor.allocate_managed);
    library_find(source, runtime ? "cudaMallocHost" : "cuMemAllocHost_v2", &gpu_vendor.allocate_pinned);
    library_find(source, runtime ? "cudaFreeHost" : "cuMemFreeHost", &gpu_vendor.free_pinned);
    library_find(source, gpu_vendor.pooled_name, &gpu_vendor.allocate_async);
    library_find(source, runtime ? "cudaFreeAsync" : "cuMemFreeAsync", &gpu_vendor.free_async);
    gpu_vendor.query = query_driver;
    if (runtime) {
        library_find(runtime, gpu_vendor.query_name, &gpu_vendor.query);
        library_find(runtime, "cudaMemcpyAsync", &runtime_copy);
    }
}

static void load_driver(void *handle)
{
    LOAD(handle, cuInit);
    LOAD(handle, cuDeviceGet);
    LOAD(handle, cuDevicePrimaryCtxRetain);
    LOAD(handle, cuCtxSetCurrent);
    LOAD(handle, cuCtxSynchronize);
    LOAD(handle, cuStreamCreate);
    LOAD(handle, cuModuleLoadData);
    LOAD(handle, cuModuleGetFunction);
    LOAD(handle, cuLaunchKernel);
    LOAD(handle, cuDeviceGetDefaultMemPool);
    LOAD(handle, cuMemPoolSetAttribute);
    /* The preload would count the pool's idle memory as free. */
    library_find_unwrapped(handle, "cuMemGetInfo_v2", &driver.cuMemGetInfo_v2);
    LOAD(handle, cuMemAlloc_v2);
    LOAD(handle, cuMemFree_v2);
    LOAD(handle, cuIpcGetMemHandle);
    LOAD(handle, cuEventCreate);
    LOAD(handle, cuEventRecord);
    LOAD(handle, cuStreamWaitEvent);
    LOAD(handle, cuMemPoolTrimTo);
    LOAD(handle, cuPointerGetAttributes);
    LOAD(handle, cuMemcpyAsync);
    LOAD(handle, cuStreamSynchronize);
}

void gpu_open(bool present)
{
    if (gpu_streams[0])
        return;
    for (size_t index = 0; index < GPU_STREAMS; index++)
        gpu_streams[index] = &gpu_streams[index];
    if (!present)
        return;
    void *handle = dlopen("libcuda.so.1", RTLD_NOW);
    void *module;
    int device;
    uint64_t never_release = UINT64_MAX;
    load_driver(handle);
    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    gpu_attach();
    load_allocators(handle);
    for (size_t index = 0; index < GPU_STREAMS; index++)
        CALL(cuStreamCreate, &gpu_streams[index], STREAM_NON_BLOCKING);
    CALL(cuModuleLoadData, &module, kernel_source);
    CALL(cuModuleGetFunction, &touch, module, "touch");
    CALL(cuModuleGetFunction, &produce, module, "fill");
    CALL(cuModuleGetFunction, &consume, module, "check");
    CALL(cuEventCreate, &produced, EVENT_WITHOUT_TIMING);
    gpu_check(gpu_vendor.allocate_pinned((void **)&spoilt_blocks, sizeof *spoilt_blocks), gpu_vendor.pinned_name);
    *spoilt_blocks = 0;
    CALL(cuDeviceGetDefaultMemPool, &pool, device);
    CALL(cuMemPoolSetAttribute, pool, POOL_RELEASE_THRESHOLD, &never_release);
}

bool gpu_is_present(void)
{
    return context != NULL;
}

void gpu_attach(void)
{
    if (context)
        CALL(cuCtxSetCurrent, context);
}

void gpu_synchronize(void)
{
    if (context)
        gpu_check(driver.cuCtxSynchronize(), "cuCtxSynchronize");
}

size_t gpu_free_bytes(void)
{
    size_t free_bytes;
    size_t total_bytes;
    CALL(cuMemGetInfo_v2, &free_bytes, &total_bytes);
    return free_bytes;
}

void gpu_leave_free(size_t bytes)
{
    static void **ballast;
    static size_t pieces;
    gpu_synchronize();
    while (pieces > 0 && gpu_free_bytes() < bytes)
        CALL(cuMemFree_v2, ballast[--pieces]);
    for (size_t free_bytes; (free_bytes = gpu_free_bytes()) - PAGE_BYTES >= bytes && free_bytes > PAGE_BYTES;) {
        size_t excess = (free_bytes - bytes) / PAGE_BYTES * PAGE_BYTES;
        ballast = resize_array(ballast, pieces + 1, sizeof *ballast);
        CALL(cuMemAlloc_v2, &ballast[pieces++], excess < MOST_BALLAST_BYTES ? excess : MOST_BALLAST_BYTES);
    }
}

bool gpu_can_export(void *ptr)
{
    _Alignas(max_align_t) char handle[IPC_HANDLE_BYTES];
    return driver.cuIpcGetMemHandle(handle, ptr) == 0;
}

static void launch(void *kernel, void *ptr, uint32_t stamp, void *stream)
{
    size_t bytes = sizeof stamp;
    void *parameters[] = {&ptr, &bytes, &stamp, &spoilt_blocks};
    CALL(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
}

void gpu_touch(void *ptr, void *stream)
{
    launch(touch, ptr, 0, stream);
}

void gpu_produce_and_consume(void *ptr, void *producer, void *consumer)
{
    static uint32_t stamp;
    launch(produce, ptr, ++stamp, producer);
    CALL(cuEventRecord, produced, producer);
    CALL(cuStreamWaitEvent, consumer, produced, 0);
    launch(consume, ptr, stamp, consumer);
}

uint32_t gpu_spoilt_blocks(void)
{
    return context ? *spoilt_blocks : 0;
}

void gpu_copy(void *pinned, size_t bytes, bool to_device, void *stream)
{
    static void *scratch;
    static size_t scratch_bytes;
    if (bytes > scratch_bytes) {
        gpu_synchronize();
        if (scratch)
            gpu_check(gpu_vendor.free(scratch), "the plain free");
        gpu_check(gpu_vendor.allocate(&scratch, bytes), gpu_vendor.plain_name);
        scratch_bytes = bytes;
    }
    void *to = to_device ? scratch : pinned;
    const void *from = to_device ? pinned : scratch;
    gpu_check(runtime_copy ? runtime_copy(to, from, bytes, to_device ? COPY_TO_DEVICE : COPY_TO_HOST, stream)
                           : driver.cuMemcpyAsync(to, from, bytes, stream),
              "a copy");
}

void gpu_plain_copy(size_t bytes, bool to_device, void *stream)
{
    static void *host;
    if (!host)
        gpu_check(gpu_vendor.allocate_pinned(&host, bytes), gpu_vendor.pinned_name);
    gpu_copy(host, bytes, to_device, stream);
    CALL(cuStreamSynchronize, stream);
}

void gpu_trim_pool(void)
{
    CALL(cuMemPoolTrimTo, pool, 0);
}
