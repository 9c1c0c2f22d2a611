/* weir's buffers: arrays with a host side and a device side, that know byte by byte which side is up to date.
 *
 * Threads: any thread may use a buffer, but none may use a handle that another is destroying.
 * Streams: NULL is the default stream of the buffer's device. A capturing stream gives WEIR_ERR_UNSUPPORTED.
 * Errors:  misuse changes nothing. After a failed copy or allocation the mask is still true and no data is lost. */
#ifndef WEIR_BUFFER_H
#define WEIR_BUFFER_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A buffer, or a view of a range of one. */
typedef struct weir_buffer weir_buffer;

typedef enum {
    WEIR_SIDE_HOST,
    WEIR_SIDE_DEVICE
} weir_side;

typedef enum {
    WEIR_READ = 1,
    WEIR_WRITE = 2, /**< Copies nothing, so the caller must write every byte. */
    WEIR_READ_WRITE = 3
} weir_access;

/** Where all of a buffer's or a view's bytes are valid. The values are those of PETSc's PetscOffloadMask. */
typedef enum {
    WEIR_OFFLOAD_UNALLOCATED = 0, /**< No byte has been written. */
    WEIR_OFFLOAD_CPU = 1,
    WEIR_OFFLOAD_GPU = 2,
    WEIR_OFFLOAD_BOTH = 3,
    WEIR_OFFLOAD_PARTIAL = 4,     /**< Neither side has all the bytes. PETSc has no such value. */
    WEIR_OFFLOAD_EXTERNAL = 0x100 /**< Someone else tracks validity. weir orders accesses, and never copies. */
} weir_offload_mask;

/** Flags for making a buffer. */
enum {
    WEIR_BUFFER_PAGEABLE = 1, /**< The host side is not pinned. Copies are slower, and may make the host wait. */
    WEIR_BUFFER_MANAGED = 2,  /**< One managed block serves both sides, and is prefetched in place of copies. */
    WEIR_BUFFER_RESIDENT = 4  /**< The device side is never spilled, so pointers to the sides may be kept. */
};

/** Makes a buffer on the current device. Each side is allocated on its first use. */
WEIR_API weir_status weir_buffer_create(size_t bytes, unsigned flags, weir_buffer **buffer);

/** As weir_buffer_create, with the sides from these arenas, and so on any device. NULL means the default arena.
 *
 * `host_arena` holds pinned or pageable memory. `device_arena` holds device memory, or managed memory for a managed
 * buffer. The arenas cannot be destroyed while the buffer lives. */
WEIR_API weir_status weir_buffer_create_in(weir_arena *host_arena, weir_arena *device_arena, size_t bytes,
                                           unsigned flags, weir_buffer **buffer);

/** Makes a buffer over the caller's memory, which must outlive it and its views. weir never frees or moves it.
 *
 * A side that is NULL is allocated on first use. `valid` says which sides hold the data now, and no queued work may
 * still be using them. Managed memory is passed as `device`, with WEIR_BUFFER_MANAGED. */
WEIR_API weir_status weir_buffer_wrap(void *host, void *device, size_t bytes, weir_offload_mask valid, unsigned flags,
                                      weir_buffer **buffer);

/** Makes a view of a range of a buffer or of another view. It shares the buffer's state, and keeps it alive. */
WEIR_API weir_status weir_buffer_view(weir_buffer *buffer, size_t offset, size_t bytes, weir_buffer **view);

/** Destroys one handle; the memory goes with the last. Queued work may still be using it. NULL is ignored.
 *
 * The last waits, but only for work on the caller's own memory. The last weir_shutdown destroys all buffers.
 * @retval WEIR_ERR_STATE  An access through this handle has not been released. */
WEIR_API weir_status weir_buffer_destroy(weir_buffer *buffer);

/** Brings one side up to date, and gives its address. Only stale bytes are copied, on `stream`.
 *
 * Device side: work queued on `stream` from now on comes after every conflicting access. The host does not wait.
 * Host side:   the host waits until it may touch the bytes. Do not pass this pointer to asynchronous work.
 * A write makes the other side stale at once. Reads may be held together; a write may overlap no held access.
 * @retval WEIR_ERR_STATE  It conflicts with a held access, or reads bytes that were never written. */
WEIR_API weir_status weir_buffer_acquire(weir_buffer *buffer, weir_side side, weir_access access, void *stream,
                                         void **ptr);

/** Ends an access made with the same handle, side and stream. Call it once the work is queued, not done.
 * @retval WEIR_ERR_STATE  There is no such access. */
WEIR_API weir_status weir_buffer_release(weir_buffer *buffer, weir_side side, void *stream);

/** Declares that the host, or the work queued on `stream`, has written the bytes through a pointer that it kept.
 *
 * weir could not order that write after earlier accesses, so the caller must have. Later accesses come after it.
 * A kept pointer is good until the buffer grows, or a side is dropped or spilled. With spilling on, keep one to
 * either side only if the buffer is WEIR_BUFFER_RESIDENT. */
WEIR_API weir_status weir_buffer_mark_modified(weir_buffer *buffer, weir_side side, void *stream);

/** Starts copying the stale bytes to one side, so that a later access finds them there. The host does not wait. */
WEIR_API weir_status weir_buffer_prefetch(weir_buffer *buffer, weir_side side, void *stream);

/** Frees one side of a whole buffer, or lets go of the caller's memory. Bytes valid only there move to the other. */
WEIR_API weir_status weir_buffer_drop(weir_buffer *buffer, weir_side side, void *stream);

/** Resizes a whole buffer, keeping its bytes and where they are valid. New bytes are unwritten. Growing may move the
 * sides, and then waits for any prefetch to the host. Small steps take spare capacity, which counts as live.
 * @retval WEIR_ERR_STATE  An access is held, a view would be cut off, or the caller's memory is too small. */
WEIR_API weir_status weir_buffer_resize(weir_buffer *buffer, size_t bytes, void *stream);

/** The size of the buffer or, for a view, of its range. */
WEIR_API weir_status weir_buffer_size(weir_buffer *buffer, size_t *bytes);

/** Where the handle's bytes are valid. For a managed buffer, the side that last used the bytes. */
WEIR_API weir_status weir_buffer_mask(weir_buffer *buffer, weir_offload_mask *mask);

#ifdef __cplusplus
}
#endif

#endif
