/* weir's device layer: devices, streams, events and copies, for C programs that include no vendor header.
 *
 * Streams here are the vendor's own handles too, so any stream may be passed, whoever made it.
 * NULL is the current device's default stream. With init=none, every function that needs a GPU gives WEIR_ERR_STATE. */
#ifndef WEIR_STREAM_H
#define WEIR_STREAM_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Devices ---- */

/** The calling thread's current device, which weir shares with the vendor's runtime. */
WEIR_API weir_status weir_device_get(int *device);
WEIR_API weir_status weir_device_set(int device);

/** As the driver sees it: memory that lies idle in weir's arenas is not free. Either output may be NULL. */
WEIR_API weir_status weir_device_memory(int device, size_t *free_bytes, size_t *total_bytes);

/** Makes the host wait for all work queued on the device. */
WEIR_API weir_status weir_device_synchronize(int device);

/** Reports a fault of earlier work, such as an illegal address, without waiting for work that is still queued.
 * A launch that the vendor's runtime rejected never reached the device: ask the runtime about that. */
WEIR_API weir_status weir_device_check(int device);

/* ---- Streams ---- */

typedef enum {
    WEIR_STREAM_GLOBAL_BLOCKING,  /**< The default stream itself. Creating it gives NULL. */
    WEIR_STREAM_DEFAULT_BLOCKING, /**< A new stream that takes turns with the default stream. */
    WEIR_STREAM_NONBLOCKING       /**< A new stream that waits for no other. */
} weir_stream_type;

/** Creates a stream, which may be captured or given to weir_stream_register. The last weir_shutdown destroys it. */
WEIR_API weir_status weir_stream_create(weir_stream_type type, int device, void **stream);

/** Destroys a stream from weir_stream_create. Its queued work still runs, and only HIP waits for it. NULL is ignored.
 * @retval WEIR_ERR_STATE  It is still registered, or is an arena's home stream. */
WEIR_API weir_status weir_stream_destroy(void *stream);

/** The first makes the host wait for the work queued on `stream`. The second says whether it is done. */
WEIR_API weir_status weir_stream_synchronize(void *stream);
WEIR_API weir_status weir_stream_query(void *stream, bool *done);

/** Makes later work on `stream` wait for the work queued on `other` so far. The host does not wait for that work.
 *
 * With CUDA 12 or later, the wait holds even while another thread launches a graph on `stream`. */
WEIR_API weir_status weir_stream_wait(void *stream, void *other);

/** Creates `count` streams on the parent's device, whose work comes after that queued on `parent` so far. */
WEIR_API weir_status weir_stream_fork(void *parent, weir_stream_type type, size_t count, void **children);

typedef enum {
    WEIR_JOIN_DESTROY, /**< Destroys the children, and sets them to NULL. */
    WEIR_JOIN_SYNC,    /**< The children then wait for the parent, and so for each other. */
    WEIR_JOIN_NO_SYNC  /**< The children run on. */
} weir_join_mode;

/** Makes later work on `parent` wait for the work queued on the children. The host does not wait. */
WEIR_API weir_status weir_stream_join(void *parent, weir_join_mode mode, size_t count, void **children);

/** Spreads the steps of a loop over several streams in turn. One thread uses it at a time. */
typedef struct weir_stream_iterator weir_stream_iterator;

/** Flags of weir_stream_iterator_end. */
enum {
    WEIR_ITERATOR_SYNCHRONIZE = 1 /**< The host waits for the loop's work. */
};

/** Creates `count` non-blocking streams, which serve loop after loop. `parent` must outlive the iterator. */
WEIR_API weir_status weir_stream_iterator_create(void *parent, size_t count, weir_stream_iterator **iterator);

/** The stream for the next step. Its work comes after that queued on the parent before the loop. */
WEIR_API weir_status weir_stream_iterator_next(weir_stream_iterator *iterator, void **stream);

/** Ends the loop: later work on the parent waits for it. The next loop starts again from the first stream. */
WEIR_API weir_status weir_stream_iterator_end(weir_stream_iterator *iterator, unsigned flags);

/** Ends any open loop, and destroys the streams. Call it before the last weir_shutdown. NULL is ignored. */
WEIR_API weir_status weir_stream_iterator_destroy(weir_stream_iterator *iterator);

/* ---- Events ---- */

/** A point in a stream of one device. One that was never recorded counts as complete. */
typedef struct weir_event weir_event;

/** The last weir_shutdown destroys the event. */
WEIR_API weir_status weir_event_create(int device, weir_event **event);
WEIR_API weir_status weir_event_destroy(weir_event *event);

/** `stream` is on the event's device, and NULL is that device's default stream. */
WEIR_API weir_status weir_event_record(weir_event *event, void *stream);
WEIR_API weir_status weir_event_query(weir_event *event, bool *done);
WEIR_API weir_status weir_event_synchronize(weir_event *event);

/** Makes later work on `stream`, which may be on any device, wait for the event's latest record. */
WEIR_API weir_status weir_stream_wait_event(void *stream, weir_event *event);

/* ---- Copies ----
 * The memory need not be weir's. Where it is, a wrong direction or a range that leaves its segment is refused.
 * The blocking forms run on the default stream, and return when the bytes have arrived.
 * The ends may be on any devices: a blocking call also comes after the default stream of each end's device, and an
 * asynchronous one counts as weir_record_use for a block of a device other than its stream's.
 * An asynchronous call that touches pageable memory may make the host wait. */

typedef enum {
    WEIR_COPY_AUTO, /**< Found from the pointers. Host to host is allowed too. */
    WEIR_COPY_HOST_TO_DEVICE,
    WEIR_COPY_DEVICE_TO_HOST,
    WEIR_COPY_DEVICE_TO_DEVICE
} weir_copy_direction;

/** The two ranges must not overlap. */
WEIR_API weir_status weir_memcpy(void *to, const void *from, size_t bytes, weir_copy_direction direction);
WEIR_API weir_status weir_memcpy_async(void *to, const void *from, size_t bytes, weir_copy_direction direction,
                                       void *stream);

/** Sets each byte of memory of any kind to the low eight bits of `value`. */
WEIR_API weir_status weir_memset(void *ptr, int value, size_t bytes);
WEIR_API weir_status weir_memset_async(void *ptr, int value, size_t bytes, void *stream);

/** As weir_malloc, for `count` elements of `size` zero bytes each. */
WEIR_API weir_status weir_calloc(void **ptr, size_t count, size_t size, weir_kind kind);

/** As weir_malloc_async. Device and managed memory is zeroed in stream order, and the other kinds at once. */
WEIR_API weir_status weir_calloc_async(void **ptr, size_t count, size_t size, weir_kind kind, void *stream);

/* ---- Managed and pinned memory ---- */

/** Stands for the host in weir_prefetch and weir_advise. */
#define WEIR_CPU (-2)

/** Moves managed memory to a device, or to WEIR_CPU, in stream order. */
WEIR_API weir_status weir_prefetch(const void *ptr, size_t bytes, int device, void *stream);

typedef enum {
    WEIR_ADVISE_READ_MOSTLY, /**< Each reader keeps a copy. The device is ignored. */
    WEIR_ADVISE_NOT_READ_MOSTLY,
    WEIR_ADVISE_PREFERRED_LOCATION, /**< Pages resist leaving the device. */
    WEIR_ADVISE_NO_PREFERRED_LOCATION,
    WEIR_ADVISE_ACCESSED_BY, /**< Pages stay mapped for the device, wherever they are. */
    WEIR_ADVISE_NOT_ACCESSED_BY
} weir_advice;

/** Advice holds for whole pages and outlasts a free, so it reaches neighbours and later owners of a pooled block.
 * Prefer an arena with the option `advice`. */
WEIR_API weir_status weir_advise(const void *ptr, size_t bytes, weir_advice advice, int device);

/** The address at which kernels reach pinned memory. It can differ from the host's for write-combined memory. */
WEIR_API weir_status weir_pinned_device_pointer(void *ptr, void **device_ptr);

/* ---- Checks ---- */

/** Has the value of `call`. If that is a failure, prints it to stderr with its function, file, line and cause. */
#define WEIR_CHECK(call) weir_check((call), false, #call, __func__, __FILE__, __LINE__)

/** As WEIR_CHECK, but a failure then aborts the program. */
#define WEIR_CHECK_OR_ABORT(call) ((void)weir_check((call), true, #call, __func__, __FILE__, __LINE__))

WEIR_API weir_status weir_check(weir_status status, bool aborts, const char *expression, const char *function,
                                const char *file, int line);

#ifdef __cplusplus
}
#endif

#endif
