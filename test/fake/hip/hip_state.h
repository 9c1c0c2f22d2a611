/* hip_state.h: what the files of the HIP face of the model share. Its behaviour follows ROCm's source, by version. */
#pragma once

#include "test/fake/hip/hip_api.h"
#include "test/fake/model.h"

#define WEIR_HIP_CALL(symbol, since, result, parameters) result symbol parameters;
#include "lib/backend/hip_calls.def"
#include "test/fake/hip/hip_extra_calls.def"
#undef WEIR_HIP_CALL

#define SINCE(major, minor) (fake_gpu.version >= WEIR_HIP_VERSION(major, minor))

/* Takes the lock. Gives an injected failure, hipErrorNoDevice or success. */
hipError_t hip_begin_call(const char *name);

/* Releases the lock, and sets the last error by the version's rule. */
hipError_t hip_end_call(hipError_t result);

/* The body of a runtime function: `result` is evaluated under the lock, unless the call has failed already. */
#define RUNTIME_CALL(result)                                                                                           \
    hipError_t early = hip_begin_call(__func__);                                                                       \
    return hip_end_call(early ? early : (hipError_t)(result))

#define PASS_ON(call)                                                                                                  \
    do {                                                                                                               \
        hipError_t passed = (call);                                                                                    \
        if (passed)                                                                                                    \
            return passed;                                                                                             \
    } while (0)

extern _Thread_local int hip_device;

/* How many calls the thread has made, other than those about the last error. */
extern _Thread_local uint64_t hip_thread_calls;

/* Whether anything was ever queued on each device. */
extern bool hip_active[MODEL_MAX_DEVICES];

bool hip_can_reach(int device, const model_allocation *allocation);

struct ihipStream_t {
    model_queue *queue; /* NULL while the handle is unused. */
    hipStreamCaptureStatus capture;
    unsigned long long capture_id;
};

/* The stream itself, for any handle. */
hipError_t hip_find_stream(hipStream_t handle, hipStream_t *stream);

hipError_t hip_enqueue(hipStream_t handle, model_work work);

/* Fails if any stream captures, and from ROCm 6.2 also ruins the captures. */
hipError_t hip_forbid_captures(void);

/* As that, unless the thread is in relaxed mode. */
hipError_t hip_forbid_strict_captures(void);

void hip_destroy_streams(int device);
