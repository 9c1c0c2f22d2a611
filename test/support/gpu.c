#include "test/support/gpu.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/support/kernels.h"

enum {
    MAX_DEVICES = 8,
    MAX_GATES = 512,
    GATE_MICROSECONDS = 1000000,
    STAMP_STRIDE = 256
};

typedef enum {
    FILL,
    CHECK,
    GATE,
    DELAY,
    KERNELS
} kernel;

struct gpu_gate {
    atomic_uint opened;
    atomic_uint gave_up;
};

/* In pinned memory, so that kernels and the host share it. */
typedef struct {
    atomic_uint mismatches;
    gpu_gate gates[MAX_GATES];
} shared_flags;

driver_calls cu;

static struct {
    CUcontext context;
    CUfunction kernels[KERNELS];
} devices[MAX_DEVICES];

static shared_flags *flags;
static atomic_uint gate_count;
static void (*declare_host_access)(const void *, size_t, bool);
static const char *(*first_violation)(void);

void check_cuda(CUresult result, const char *call, const char *file, int line)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s:%d: %s failed with %u\n", file, line, call, result);
        abort();
    }
}

static void load(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
}

static void load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    cr_assert_not_null(library, "these tests need a GPU: %s", dlerror());
#define WEIR_CUDA_CALL(symbol, since, parameters) load(library, #symbol, &cu.symbol);
#include "lib/backend/cuda_calls.def"
#include "test/fake/cuda_extra_calls.def"
#undef WEIR_CUDA_CALL
    load(library, "fake_host_access", &declare_host_access);
    load(library, "fake_first_violation", &first_violation);
}

bool gpu_is_real(void)
{
    return first_violation == NULL;
}

static void launch(CUfunction function, CUstream stream, const void *ptr, size_t bytes, uint32_t value, void *words)
{
    void *parameters[] = {&ptr, &bytes, &value, &words};
    unsigned width = bytes ? 128 : 1;
    assert_cuda(cu.cuLaunchKernel(function, bytes ? 8 : 1, 1, 1, width, 1, 1, 0, stream, parameters, NULL));
}

static void open_device(int device)
{
    static const char *const names[KERNELS] = {"fill", "check", "gate", "delay"};
    CUmodule module;
    assert_cuda(cu.cuDevicePrimaryCtxRetain(&devices[device].context, device));
    assert_cuda(cu.cuCtxSetCurrent(devices[device].context));
    assert_cuda(cu.cuModuleLoadData(&module, kernel_source));
    if (!flags) {
        void *memory;
        assert_cuda(cu.cuMemHostAlloc(&memory, sizeof *flags, CU_MEMHOSTALLOC_PORTABLE));
        flags = memset(memory, 0, sizeof *flags);
        atomic_store(&gate_count, 0);
    }
    /* Loading a kernel waits for the device, so it cannot be left until a stream is stalled. */
    for (kernel id = FILL; id < KERNELS; id++)
        assert_cuda(cu.cuModuleGetFunction(&devices[device].kernels[id], module, names[id]));
}

void gpu_use_device(int device)
{
    if (devices[device].context)
        assert_cuda(cu.cuCtxSetCurrent(devices[device].context));
    else
        open_device(device);
}

void gpu_start(const char *conf)
{
    load_driver();
    assert_cuda(cu.cuInit(0));
    gpu_use_device(0);
    assert_ok(weir_option_set("backend", "cuda"));
    assert_ok(weir_init(conf));
}

static int current_device(void)
{
    CUdevice device;
    assert_cuda(cu.cuCtxGetDevice(&device));
    return device;
}

void gpu_reset_device(void)
{
    int device = current_device();
    gpu_synchronize();
    cr_assert_eq(atomic_load(&flags->mismatches), 0);
    flags = device == 0 ? NULL : flags;
    assert_cuda(cu.cuDevicePrimaryCtxReset_v2(device));
    open_device(device);
}

void gpu_finish(void)
{
    for (unsigned index = 0; index < atomic_load(&gate_count); index++)
        gpu_open(&flags->gates[index]);
    for (int device = 0; device < MAX_DEVICES; device++) {
        if (devices[device].context) {
            gpu_use_device(device);
            gpu_synchronize();
        }
    }
    assert_ok(weir_shutdown());
    const char *violation = first_violation ? first_violation() : NULL;
    cr_assert_null(violation, "%s", violation);
    cr_assert_eq(atomic_load(&flags->mismatches), 0, "a block did not hold what its owner wrote");
}

CUstream gpu_stream(void)
{
    CUstream stream;
    assert_cuda(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

CUstream gpu_registered_stream(void)
{
    CUstream stream = gpu_stream();
    assert_ok(weir_stream_register(stream));
    return stream;
}

void gpu_synchronize(void)
{
    assert_cuda(cu.cuCtxSynchronize());
}

void gpu_follow(CUstream follower, CUstream leader)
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

static CUfunction kernel_here(kernel id)
{
    return devices[current_device()].kernels[id];
}

gpu_gate *gpu_stall(CUstream stream)
{
    unsigned index = atomic_fetch_add(&gate_count, 1);
    if (index >= MAX_GATES)
        abort();
    launch(kernel_here(GATE), stream, NULL, 0, GATE_MICROSECONDS, &flags->gates[index]);
    return &flags->gates[index];
}

void gpu_open(gpu_gate *gate)
{
    atomic_store(&gate->opened, 1);
}

bool gpu_host_waited_for(const gpu_gate *gate)
{
    return atomic_load(&gate->gave_up) != 0;
}

void gpu_delay(CUstream stream, uint32_t amount)
{
    launch(kernel_here(DELAY), stream, NULL, 0, amount, NULL);
}

void gpu_fill(CUstream stream, void *ptr, size_t bytes, uint32_t value)
{
    launch(kernel_here(FILL), stream, ptr, bytes, value, NULL);
}

void gpu_expect(CUstream stream, const void *ptr, size_t bytes, uint32_t value)
{
    launch(kernel_here(CHECK), stream, ptr, bytes, value, &flags->mismatches);
}

void host_access(const void *ptr, size_t bytes, bool writes)
{
    if (declare_host_access)
        declare_host_access(ptr, bytes, writes);
}

void host_fill(void *ptr, size_t bytes, uint32_t value)
{
    host_access(ptr, bytes, true);
    for (size_t offset = 0; offset < bytes; offset += STAMP_STRIDE)
        memcpy((char *)ptr + offset, &value, sizeof value);
}

void host_expect(const void *ptr, size_t bytes, uint32_t value)
{
    host_access(ptr, bytes, false);
    for (size_t offset = 0; offset < bytes; offset += STAMP_STRIDE) {
        if (memcmp((const char *)ptr + offset, &value, sizeof value) != 0) {
            const char *violation = first_violation ? first_violation() : NULL;
            fprintf(stderr, "the block at %p does not hold %u at offset %zu; %s\n", ptr, value, offset,
                    violation ? violation : "no cause is known");
            abort();
        }
    }
}

void gpu_begin_capture(CUstream stream)
{
    assert_cuda(cu.cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

bool gpu_end_capture(CUstream stream)
{
    CUgraph graph;
    return cu.cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS;
}
