/* cuda_context.h: the primary context of each device, retained on first use and made current for one call. */
#pragma once

#include "lib/backend/cuda_loader.h"

weir_status weir_cuda_contexts_open(int device_count);
void weir_cuda_contexts_close(void);

CUdevice weir_cuda_device_handle(int device);
weir_status weir_cuda_device_has(int device, CUdevice_attribute attribute, bool *has);

/* A thread with no context is on device 0, as in the runtime. */
weir_status weir_cuda_current_device(int *device);

weir_status weir_cuda_set_device(int device);

weir_status weir_cuda_context_of(int device, CUcontext *context);

/* WEIR_ERR_UNSUPPORTED unless `context` is a primary context. */
weir_status weir_cuda_device_of(CUcontext context, int *device);

int weir_cuda_ready_device(void);
weir_status weir_cuda_device_bind(int device);
bool weir_cuda_device_was_reset(int device);
void weir_cuda_device_hold(int device, bool holds);

typedef enum {
    WEIR_CUDA_CAPTURE_SAFE,  /* The call is allowed during any other stream's capture. */
    WEIR_CUDA_CAPTURE_UNSAFE /* It needs relaxed mode, or would ruin a global-mode capture. */
} weir_cuda_call_class;

typedef struct {
    CUcontext context;
    bool pushed;
    bool relaxed;
    CUstreamCaptureMode mode;
} weir_cuda_scope;

weir_status weir_cuda_enter(int device, weir_cuda_call_class call_class, weir_cuda_scope *scope);

/* Puts the thread in relaxed capture mode. `scope` is entered or all zeros, and is left after a failure. */
weir_status weir_cuda_relax(weir_cuda_scope *scope);

/* Restores the thread's context and capture mode, and passes `status` through. */
weir_status weir_cuda_leave(weir_cuda_scope *scope, weir_status status);

/* The status of one driver call, made in the device's context. */
#define WEIR_CUDA_ON(device, call_class, symbol, ...)                                                                  \
    __extension__({                                                                                                    \
        weir_cuda_scope call_scope;                                                                                    \
        weir_status entered = weir_cuda_enter((device), (call_class), &call_scope);                                    \
        entered == WEIR_OK ? weir_cuda_leave(&call_scope, WEIR_CUDA(symbol, __VA_ARGS__)) : entered;                   \
    })
