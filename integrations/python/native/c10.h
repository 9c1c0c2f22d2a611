/* c10.h: what the hooks need from PyTorch's own libraries.
 *
 * The package is built without PyTorch, so these go through symbols found at run time. A symbol's name fixes its
 * parameters, and each use has a safe course for when it is missing. */
#pragma once

#include <cstdint>
#include <string>

/* Looks the symbols up in a loaded libtorch_cuda.so, and says whether all were there. Call it before the others. */
bool c10_bind(void *library);

/* Throws c10::OutOfMemoryError, which cuDNN's callers catch to try a smaller workspace, and Python sees as
 * torch.OutOfMemoryError. Unbound, it throws std::runtime_error. */
[[noreturn]] void c10_throw_out_of_memory(std::string message);

/* Whether this is known to be one of PyTorch's own streams, which are never destroyed. */
bool c10_stream_lasts(int device, void *stream);

/* cudnn.benchmark asks the allocator's cacheInfo how large a workspace may be. The pluggable allocator has no hook for
 * that, and throws. This overrides the method in the current allocator, or changes nothing and returns false. */
bool c10_override_cache_info(void *library, void (*method)(void *allocator, int8_t device, size_t *bytes));
