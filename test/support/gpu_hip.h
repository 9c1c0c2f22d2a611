/* gpu_hip.h: gpu.h, and the functions of whichever libamdhip64.so the program has: the stand-in or the real one. */
#pragma once

#include "test/fake/hip/hip_api.h"
#include "test/support/gpu.h"

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WEIR_HIP_CALL(symbol, since, result, parameters) result(*symbol) parameters;
#include "lib/backend/hip_calls.def"
#include "test/fake/hip/hip_extra_calls.def"
#undef WEIR_HIP_CALL
} runtime_calls;

/* Filled by gpu_start. */
extern runtime_calls hip;

#define assert_hip(call) check_vendor((call), #call, __FILE__, __LINE__)

bool hip_is_at_least(int major, int minor);
