/* c10.h: what the hooks need from PyTorch's own libraries.
 *
 * The package is built without PyTorch, so these go through symbols found at run time. A symbol's name fixes its
 * parameters, and each use has a safe course for when it is missing. */
#pragma once

#include <cstdint>
#include <string>

/* Remembers the allocator that is about to be replaced. `library` is a loaded libtorch_cuda.so. */
void c10_note_allocator(void *library);

/* Looks the symbols up, and says whether all were there. Call it before those below. */
bool c10_bind(void *library);

/* Throws c10::OutOfMemoryError, which cuDNN's callers catch to try a smaller workspace, and Python sees as
 * torch.OutOfMemoryError. Unbound, it throws std::runtime_error. */
[[noreturn]] void c10_throw_out_of_memory(std::string message);

/* Whether this is known to be one of PyTorch's own streams, which are never destroyed. */
bool c10_stream_lasts(int device, void *stream);

/* Overrides methods of the current allocator for which the pluggable one has no hook. Any that cannot be found go on
 * throwing PyTorch's own error, and the result is false if `cache_info` is among them.
 *
 * cudnn.benchmark asks `cache_info` how large a workspace may be.
 * `segment_of` gives the driver's allocation around a tensor that is being sent to another process, or throws. PyTorch
 * itself orders the two processes' streams, and puts off the tensor's free while a receiver has it. */
bool c10_override(void *library, void (*cache_info)(void *allocator, int8_t device, size_t *bytes),
                  void *(*segment_of)(void *ptr));

/* Frees the sent tensors that all sides have dropped. Call it only once `segment_of` has been called. */
void c10_collect_sent();
