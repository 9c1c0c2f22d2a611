#include "bench/gpu.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STREAM_NON_BLOCKING = 1,
    COPY_TO_DEVICE = 1,
    COPY_TO_HOST = 2,
    POOL_RELEASE_THRESHOLD = 4,
    POOL_RESERVED_HIGH = 6
};

static const char touch_source[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                                   ".visible .entry touch(.param .u64 target) {\n"
                                   "  .reg .u64 %address;\n"
                                   "  ld.param.u64 %address, [target];\n"
                                   "  st.u8 [%address], 1;\n"
                                   "  ret;\n"
                                   "}\n";

gpu_allocators gpu_vendor;
void *gpu_streams[GPU_STREAMS];

static struct {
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
    int (*cuMemPoolGetAttribute)(void *, int, void *);
    int (*cuMemPoolTrimTo)(void *, size_t);
    int (*cuPointerGetAttributes)(unsigned, int *, void **, const void *);
    int (*cuMemHostAlloc)(void **, size_t, unsigned);
    int (*cuMemcpyAsync)(void *, const void *, size_t, void *);
    int (*cuStreamSynchronize)(void *);
} driver;

static int (*runtime_copy)(void *, const void *, size_t, int, void *);

static void *context;
static void *pool;
static void *touch;

#define CALL(name, ...) gpu_check(driver.name(__VA_ARGS__), #name)
#define LOAD(library, name) load(library, #name, &driver.name)

void gpu_check(int result, const char *what)
{
    if (result != 0) {
        fprintf(stderr, "weir: %s failed with CUDA error %d\n", what, result);
        exit(1);
    }
}

static void load(void *library, const char *name, void *function)
{
    void *address = library ? dlsym(library, name) : NULL;
    if (!address) {
        fprintf(stderr, "weir: the benchmark needs %s: %s\n", name, dlerror());
        exit(1);
    }
    memcpy(function, &address, sizeof address);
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
        load(runtime, "cudaFree", &gpu_vendor.free);
        if (gpu_vendor.free(NULL) == 0)
            return runtime;
    }
    return NULL;
}

static void load_allocators(void *library)
{
    void *runtime = open_runtime();
    void *source = runtime ? runtime : library;
    gpu_vendor.plain_name = runtime ? "cudaMalloc" : "cuMemAlloc";
    gpu_vendor.pooled_name = runtime ? "cudaMallocAsync" : "cuMemAllocAsync";
    gpu_vendor.query_name = runtime ? "cudaPointerGetAttributes" : "cuPointerGetAttributes";
    load(source, runtime ? "cudaMalloc" : "cuMemAlloc_v2", &gpu_vendor.allocate);
    load(source, runtime ? "cudaFree" : "cuMemFree_v2", &gpu_vendor.free);
    load(source, gpu_vendor.pooled_name, &gpu_vendor.allocate_async);
    load(source, runtime ? "cudaFreeAsync" : "cuMemFreeAsync", &gpu_vendor.free_async);
    gpu_vendor.query = query_driver;
    if (runtime) {
        load(runtime, gpu_vendor.query_name, &gpu_vendor.query);
        load(runtime, "cudaMemcpyAsync", &runtime_copy);
    }
}

static void load_driver(void *library)
{
    LOAD(library, cuDeviceGet);
    LOAD(library, cuDevicePrimaryCtxRetain);
    LOAD(library, cuCtxSetCurrent);
    LOAD(library, cuCtxSynchronize);
    LOAD(library, cuStreamCreate);
    LOAD(library, cuModuleLoadData);
    LOAD(library, cuModuleGetFunction);
    LOAD(library, cuLaunchKernel);
    LOAD(library, cuDeviceGetDefaultMemPool);
    LOAD(library, cuMemPoolSetAttribute);
    LOAD(library, cuMemPoolGetAttribute);
    LOAD(library, cuMemPoolTrimTo);
    LOAD(library, cuPointerGetAttributes);
    LOAD(library, cuMemHostAlloc);
    LOAD(library, cuMemcpyAsync);
    LOAD(library, cuStreamSynchronize);
}

void gpu_open(bool present)
{
    for (size_t index = 0; index < GPU_STREAMS; index++)
        gpu_streams[index] = &gpu_streams[index];
    if (!present)
        return;
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    void *module;
    int device;
    uint64_t never_release = UINT64_MAX;
    load_driver(library);
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    gpu_attach();
    load_allocators(library);
    for (size_t index = 0; index < GPU_STREAMS; index++)
        CALL(cuStreamCreate, &gpu_streams[index], STREAM_NON_BLOCKING);
    CALL(cuModuleLoadData, &module, touch_source);
    CALL(cuModuleGetFunction, &touch, module, "touch");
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

void gpu_touch(void *ptr, void *stream)
{
    void *parameters[] = {&ptr};
    if (context)
        CALL(cuLaunchKernel, touch, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
}

void gpu_plain_copy(size_t bytes, bool to_device, void *stream)
{
    static void *host;
    static void *device;
    if (!host) {
        CALL(cuMemHostAlloc, &host, bytes, 0);
        gpu_check(gpu_vendor.allocate(&device, bytes), gpu_vendor.plain_name);
    }
    void *to = to_device ? device : host;
    const void *from = to_device ? host : device;
    gpu_check(runtime_copy ? runtime_copy(to, from, bytes, to_device ? COPY_TO_DEVICE : COPY_TO_HOST, stream)
                           : driver.cuMemcpyAsync(to, from, bytes, stream),
              "a copy");
    CALL(cuStreamSynchronize, stream);
}

size_t gpu_reset_pool(void)
{
    uint64_t peak;
    uint64_t zero = 0;
    gpu_synchronize();
    CALL(cuMemPoolGetAttribute, pool, POOL_RESERVED_HIGH, &peak);
    CALL(cuMemPoolTrimTo, pool, 0);
    CALL(cuMemPoolSetAttribute, pool, POOL_RESERVED_HIGH, &zero);
    return peak;
}
