/* hip_kernels.c: the runtime's functions that queue work. A kernel is known by its name, and there is no code. */
#include <stdlib.h>
#include <string.h>

#include "test/fake/hip/hip_state.h"

/* A function's handle is its entry here. */
static const char *names[] = {
    [MODEL_FILL] = "fill", [MODEL_CHECK] = "check", [MODEL_GATE] = "gate", [MODEL_DELAY] = "delay"};

static hipError_t look_up(hipFunction_t *function, const char *name)
{
    size_t type = 0;
    while (type <= MODEL_DELAY && !(names[type] && strcmp(names[type], name) == 0))
        type++;
    *function = (hipFunction_t)&names[type];
    return type <= MODEL_DELAY ? hipSuccess : hipErrorNotFound;
}

/* The host waits for a copy to or from pageable memory. Only the first of those is promised. */
static hipError_t copy(void *to, const void *from, size_t bytes, hipStream_t stream)
{
    model_work work = {.type = MODEL_COPY, .address = (uintptr_t)to, .source = (uintptr_t)from, .bytes = bytes};
    PASS_ON(hip_enqueue(stream, work));
    PASS_ON(hip_find_stream(stream, &stream));
    model_clock queued = stream->queue->clock;
    if (!model_allocation_at(work.address))
        model_host_wait(&queued);
    else if (!model_allocation_at(work.source))
        model_finish(&queued);
    return hipSuccess;
}

typedef struct {
    hipStreamCallback_t function;
    hipStream_t stream;
    void *argument;
} callback;

static void run_callback(void *argument)
{
    callback *call = argument;
    call->function(call->stream, hipSuccess, call->argument);
    free(call);
}

static hipError_t add_callback(callback wanted)
{
    callback *call = malloc(sizeof *call);
    if (!call)
        return hipErrorOutOfMemory;
    *call = wanted;
    return hip_enqueue(wanted.stream, (model_work){.type = MODEL_CALLBACK, .callback = run_callback, .argument = call});
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream)
{
    RUNTIME_CALL(kind <= hipMemcpyDefault ? copy(to, from, bytes, stream) : hipErrorInvalidValue);
}

hipError_t hipMemsetAsync(void *ptr, int value, size_t bytes, hipStream_t stream)
{
    model_work work = {.type = MODEL_SET, .address = (uintptr_t)ptr, .bytes = bytes, .value = (uint32_t)value};
    RUNTIME_CALL(model_allocation_at(work.address) ? hip_enqueue(stream, work) : hipErrorInvalidValue);
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t function, void *argument, unsigned flags)
{
    RUNTIME_CALL(flags ? hipErrorInvalidValue : add_callback((callback){function, stream, argument}));
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image)
{
    (void)image;
    RUNTIME_CALL((*module = (hipModule_t)names, hipSuccess));
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name)
{
    RUNTIME_CALL(module == (hipModule_t)names ? look_up(function, name) : hipErrorInvalidHandle);
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                                 hipStream_t stream, void **parameters, void **extra)
{
    bool valid = grid_x && grid_y && grid_z && block_x && block_y && block_z && !shared && !extra;
    model_work work = {.type = (model_work_type)((const char **)function - names),
                       .address = (uintptr_t) * (void **)parameters[0],
                       .bytes = *(size_t *)parameters[1],
                       .value = *(uint32_t *)parameters[2],
                       .flags = *(void **)parameters[3]};
    RUNTIME_CALL(valid ? hip_enqueue(stream, work) : hipErrorInvalidValue);
}
