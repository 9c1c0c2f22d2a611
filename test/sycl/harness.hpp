/* harness.hpp: the C test harness, for C++. */
#pragma once

/* These must come first, since they have C++ parts. */
#include <criterion/criterion.h>

#include "weir/sycl.h"

extern "C" {
#include "test/support/gpu_vendor.h"
}
