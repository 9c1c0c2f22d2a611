/* gpu_cuda.h: gpu.h, and the functions of whichever libcuda.so.1 the program has: the stand-in or the real one. */
#pragma once

#include "test/fake/cuda_api.h"
#include "test/support/gpu.h"

typedef struct {
#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult(*symbol) parameters; // NOLINT(bugprone-macro-parentheses)
#include "lib/backend/cuda_calls.def"
#include "test/fake/cuda_extra_calls.def"
#undef WEIR_CUDA_CALL
} driver_calls;

/* Filled by gpu_start. */
extern driver_calls cu;

#define assert_cuda(call) check_vendor((call), #call, __FILE__, __LINE__)
