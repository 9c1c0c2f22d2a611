/* weir on SYCL. A stream is the address of an in-order sycl::queue, and a context is the address of a sycl::context.
 *
 * SYCL has no list of a device's queues. So where weir speaks of all the work on a device, as weir_free does, it means
 * the work on the queues that it knows: those passed to any of its functions so far, and those that it made. */
#ifndef WEIR_SYCL_H
#define WEIR_SYCL_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Names the context that weir's memory belongs to, and makes backend=auto choose SYCL. weir keeps a copy.
 *
 * Without this call, or after one with NULL, it is the default context: that of a queue made with no context.
 * @retval WEIR_ERR_STATE  A backend has started, and this would change the context. */
WEIR_API weir_status weir_sycl_set_context(const void *context);

/** Makes a queue known to weir for as long as it, or any copy of it, lives. It may be out of order.
 * @retval WEIR_ERR_UNSUPPORTED  The queue belongs to another context, or the backend is not SYCL. */
WEIR_API weir_status weir_sycl_watch_queue(const void *queue);

/** The sycl::queue that a stream stands for, so that kernels can be launched on NULL and WEIR_STREAM_PER_THREAD.
 *
 * Those two are weir's own. They last until the last weir_shutdown, and the second no longer than its thread.
 * @retval WEIR_ERR_UNSUPPORTED  The backend is not SYCL. */
WEIR_API weir_status weir_sycl_stream_queue(void *stream, void **queue);

#ifdef __cplusplus
}
#endif

#endif
