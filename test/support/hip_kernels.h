/* hip_kernels.h: the kernels of gpu_vendor.h for a real AMD GPU, compiled as the test starts. */
#pragma once

/* A code object for `architecture`, such as "gfx90a", or for the current device if that is NULL. The caller frees it.
 */
void *hip_compile_kernels(const char *architecture);
