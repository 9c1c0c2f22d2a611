/* c10.h: the two things that the hooks need from PyTorch's own libraries.
 *
 * The package is built without PyTorch, so these go through symbols found at run time. A symbol's name fixes its
 * parameters, and each use has a safe course for when it is missing. */
#pragma once

#include <string>

/* Looks the symbols up in a loaded libc10_cuda.so, and says whether all were there. Call it before the others. */
bool c10_bind(void *library);

/* Throws c10::OutOfMemoryError, which cuDNN's callers catch to try a smaller workspace, and Python sees as
 * torch.OutOfMemoryError. Unbound, it throws std::runtime_error. */
[[noreturn]] void c10_throw_out_of_memory(std::string message);

/* Whether this is known to be one of PyTorch's own streams, which are never destroyed. */
bool c10_stream_lasts(int device, void *stream);
