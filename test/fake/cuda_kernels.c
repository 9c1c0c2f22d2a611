/* cuda_kernels.c: the driver's functions that queue work. A kernel is known by its name; its code is not read. */
#include <string.h>

#include "test/fake/cuda_state.h"

struct CUfunc_st {
    const char *name;
    model_work_type type;
};

/* The first is the benchmark's, and has one parameter. The rest take an address, a size, a value and flags. */
static struct CUfunc_st kernels[] = {
    {"touch", MODEL_FILL}, {"fill", MODEL_FILL}, {"check", MODEL_CHECK}, {"gate", MODEL_GATE}, {"delay", MODEL_DELAY},
};

static CUresult find_kernel(CUfunction *function, const char *name)
{
    for (*function = kernels; *function < kernels + sizeof kernels / sizeof *kernels; ++*function) {
        if (strcmp((*function)->name, name) == 0)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

static CUresult enqueue(CUstream stream, model_work work)
{
    CHECKED(cuda_use_stream(stream, &stream));
    if (cuda_is_captured(stream->place))
        return cuda_capture_work(stream, work);
    model_enqueue(stream->queue, work);
    return CUDA_SUCCESS;
}

static CUresult launch(CUfunction function, CUstream stream, void **parameters)
{
    model_work work = {.type = function->type, .address = (uintptr_t) * (void **)parameters[0], .bytes = 1};
    if (function != &kernels[0]) {
        work.bytes = *(size_t *)parameters[1];
        work.value = *(uint32_t *)parameters[2];
        work.flags = *(void **)parameters[3];
    }
    return enqueue(stream, work);
}

/* A copy to pageable memory waits, as the real driver's does. One from it may, but does not promise to. */
static CUresult copy(uintptr_t to, uintptr_t from, size_t bytes, CUstream stream)
{
    model_count_copy(to, from, bytes);
    if (fake_gpu.copy_delay)
        CHECKED(enqueue(stream, (model_work){.type = MODEL_DELAY, .value = fake_gpu.copy_delay}));
    CHECKED(enqueue(stream, (model_work){.type = MODEL_COPY, .address = to, .source = from, .bytes = bytes}));
    CHECKED(cuda_find_stream(stream, &stream));
    if (!model_allocation_at(to) && !cuda_is_captured(stream->place)) {
        model_clock now = model_queue_now(stream->queue);
        model_host_wait(&now);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    DRIVER_CALL(copy(to, from, bytes, stream));
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    DRIVER_CALL(cuda_allocation_at(to) && cuda_allocation_at(from) ? copy(to, from, bytes, stream)
                                                                   : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    CHECKED(cuMemcpyAsync(to, from, bytes, NULL));
    return cuStreamSynchronize(NULL);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes)
{
    return cuMemcpy(to, (uintptr_t)from, bytes);
}

static bool is_memory_of(CUcontext context, uintptr_t address)
{
    const model_allocation *allocation = model_allocation_at(address);
    return allocation && allocation->kind == MODEL_DEVICE && allocation->device == context->device;
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext target, CUdeviceptr from, CUcontext source, size_t bytes,
                           CUstream stream)
{
    model_work work = {.type = MODEL_COPY, .address = to, .source = from, .bytes = bytes, .between_devices = true};
    DRIVER_CALL(is_memory_of(target, to) && is_memory_of(source, from) ? enqueue(stream, work)
                                                                       : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream)
{
    DRIVER_CALL(
        model_allocation_at(address)
            ? enqueue(stream, (model_work){.type = MODEL_SET, .address = address, .bytes = bytes, .value = value})
            : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    CUcontext context;
    (void)image;
    DRIVER_CALL((*module = (CUmodule)kernels, cuda_current(&context)));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    (void)module;
    DRIVER_CALL(find_kernel(function, name));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **parameters,
                        void **extra)
{
    (void)grid_x, (void)grid_y, (void)grid_z, (void)block_x, (void)block_y, (void)block_z, (void)shared, (void)extra;
    DRIVER_CALL(launch(function, stream, parameters));
}

CUresult cuLaunchHostFunc(CUstream stream, void (*callback)(void *), void *argument)
{
    DRIVER_CALL(enqueue(stream, (model_work){.type = MODEL_CALLBACK, .callback = callback, .argument = argument}));
}
