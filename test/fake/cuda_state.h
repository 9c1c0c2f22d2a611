/* cuda_state.h: what the files of the CUDA face of the model share. */
#pragma once

#include "test/fake/cuda_api.h"
#include "test/fake/model.h"

#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult symbol parameters;
#include "lib/backend/cuda_calls.def"
#include "test/fake/cuda_extra_calls.def"
#undef WEIR_CUDA_CALL

/* The body of a driver function: `result` is evaluated under the lock, unless a failure was injected. */
#define DRIVER_CALL(result)                                                                                            \
    CUresult outcome = model_begin_call(__func__);                                                                     \
    outcome = outcome ? outcome : (CUresult)(result);                                                                  \
    model_unlock();                                                                                                    \
    return outcome

#define CHECKED(call)                                                                                                  \
    do {                                                                                                               \
        CUresult checked = (call);                                                                                     \
        if (checked != CUDA_SUCCESS)                                                                                   \
            return checked;                                                                                            \
    } while (0)

struct CUctx_st {
    int device;
    bool active;
    unsigned references;
    uint64_t id; /* New after each reset. */
    model_queue *legacy;
};

/* Fails if the thread has no live context. */
CUresult cuda_current(CUcontext *context);

/* Reports a call that this version of the driver would not have. */
CUresult cuda_require_version(int version);

bool cuda_are_peers(int device, int other);

CUresult cuda_find_queue(CUstream stream, model_queue **queue);

typedef enum {
    CUDA_UNLESS_RELAXED,
    CUDA_ALWAYS
} cuda_capture_hazard;

/* Ruins the captures in progress, and then fails. */
CUresult cuda_disturb_captures(cuda_capture_hazard hazard);

void cuda_drop_streams_and_events(CUcontext context);
