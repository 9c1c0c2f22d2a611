/* gpu.h: streams and kernels for tests, through whichever libcuda.so.1 the program has: the stand-in or the real one.
 */
#pragma once

#include "test/fake/cuda_api.h"
#include "test/support/checks.h"

typedef struct {
#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult(*symbol) parameters; // NOLINT(bugprone-macro-parentheses)
#include "lib/backend/cuda_calls.def"
#include "test/fake/cuda_extra_calls.def"
#undef WEIR_CUDA_CALL
} driver_calls;

extern driver_calls cu;

#define assert_cuda(call) check_cuda((call), #call, __FILE__, __LINE__)
void check_cuda(CUresult result, const char *call, const char *file, int line);

/* Opens the driver, makes device 0 current, and starts weir on it with these options. */
void gpu_start(const char *conf);

/* Opens every gate, waits, and fails the test on a mismatch, a race or a misuse of the driver. Then stops weir.
 * Call it last in the test's body: Criterion does not count a failure in a fixture. */
void gpu_finish(void);

bool gpu_is_real(void);
void gpu_use_device(int device);

/* Resets the current device, and makes it usable by the test again. */
void gpu_reset_device(void);

/* A non-blocking stream on the current device. */
CUstream gpu_stream(void);
CUstream gpu_registered_stream(void);
void gpu_synchronize(void);

/* Makes `follower` wait for the work queued on `leader`. */
void gpu_follow(CUstream follower, CUstream leader);

typedef struct gpu_gate gpu_gate;

/* Holds the stream's later work back until the gate is opened, or the host waits for it. */
gpu_gate *gpu_stall(CUstream stream);
void gpu_open(gpu_gate *gate);
bool gpu_host_waited_for(const gpu_gate *gate);

/* Holds the stream back a little: for `amount` microseconds, or driver calls on the stand-in. */
void gpu_delay(CUstream stream, uint32_t amount);

void gpu_fill(CUstream stream, void *ptr, size_t bytes, uint32_t value);

/* A mismatch fails the test in gpu_finish. */
void gpu_expect(CUstream stream, const void *ptr, size_t bytes, uint32_t value);

/* Tells the stand-in that the host touches the range now. */
void host_access(const void *ptr, size_t bytes, bool writes);

void host_fill(void *ptr, size_t bytes, uint32_t value);
void host_expect(const void *ptr, size_t bytes, uint32_t value);

void gpu_begin_capture(CUstream stream);

/* Whether the capture was still valid. */
bool gpu_end_capture(CUstream stream);
