/* How weir's preload finds and drives the copy of weir that a program uses, linked statically or not.
 * Programs have no use for this header. */
#ifndef WEIR_PRELOAD_H
#define WEIR_PRELOAD_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each copy carries an ELF note of this name and type, since a program need not export the symbols of a static one.
 * The note's descriptor is the distance from itself to the copy's weir_entry_points, as an int32_t. */
#define WEIR_NOTE_NAME "weir"
#define WEIR_NOTE_TYPE 1

/* Set by `weir run` to its start, in nanoseconds of real time. No process replaces a trace that is newer. */
#define WEIR_RUN_BEGAN_VARIABLE "WEIR_RUN_BEGAN"

/** The key of a device's default stream, and that of a call with no stream. Any other is from `stream_key`. */
#define WEIR_KEY_OF_LEGACY UINT64_MAX
#define WEIR_KEY_OF_NO_STREAM (UINT64_MAX - 1)

/* Set by `weir run` to its own path. The library runs it to name the stacks in a message. */
#define WEIR_RUN_COMMAND_VARIABLE "WEIR_RUN_COMMAND"

/** Fields are only ever added. Those without a comment are the functions of the same name. */
typedef struct {
    size_t struct_size;

    /** Starts weir for good: no weir_shutdown releases it. `backend` stands in for auto, and any other is refused. */
    weir_status (*attach)(const char *backend);

    /** Whether weir is running on this backend. Starts nothing. */
    bool (*runs_on)(const char *backend);

    /** As weir_malloc_async or, if `stream` is NULL, as weir_malloc. The block is padded to the alignment. */
    weir_status (*allocate)(void **ptr, size_t bytes, size_t alignment, weir_kind kind, void *stream);

    /** As weir_pointer_info, but false for memory that is not weir's, about which no driver is asked. */
    bool (*owns)(const void *ptr, weir_pointer_attributes *attributes);

    /** Whether the arena has the option `peer_access`. */
    bool (*has_peer_access)(const weir_arena *arena);

    /** As weir_free, but the block also waits for the work of every other active device. */
    weir_status (*free_everywhere)(void *ptr);

    /** As weir_trim. */
    void (*trim_without_fences)(void);

    /** Two statistics of a kind, cheap enough to read after every call. */
    void (*supply)(weir_kind kind, uint64_t *driver_allocations, uint64_t *peak_held_bytes);

    weir_status (*free)(void *ptr);
    weir_status (*free_async)(void *ptr, void *stream);
    weir_status (*free_idle)(void *ptr);
    weir_status (*record_use)(void *ptr, void *stream);
    weir_status (*pointer_block)(const void *ptr, void **start, size_t *bytes);
    weir_status (*stream_synchronize)(void *stream);
    weir_status (*trim)(void);
    weir_status (*stat)(const char *name, uint64_t *value);
    weir_status (*option_get)(const char *name, char *value, size_t capacity);
    weir_status (*device_count)(int *count);
    weir_status (*device_forget)(int device);
    const char *(*last_error)(void);

    /** Opens the trace that the options ask for, if any, with no driver. */
    weir_status (*start_recording)(void);

    /** Put a call that went to the driver in the trace, if there is one. `stream` is NULL if the call has none, and
     * `ptr` if it ran out of memory. They wait for no start of weir. */
    void (*record_passed_allocation)(const void *ptr, size_t bytes, weir_kind kind, int device, const void *stream);
    void (*record_passed_free)(const void *ptr, const void *stream);

    /** Between an `enter` that agrees and its `leave`, no capture is open and no device is reset. weir then records its
     * events for a whole device, and makes the releases of `release_after`. */
    void (*set_idle_gate)(bool (*enter)(void), void (*leave)(void));

    /** The most that one request for device memory can get, given what the driver has free. Unless it is `pooled`, the
     * request goes to the driver after a trim, and so meets no limit. */
    size_t (*largest_request)(int device, size_t free_bytes, bool pooled);

    /** Trims the device's default arena of device memory, until it holds at most `keep` bytes. It waits for
     * nothing. */
    weir_status (*trim_device)(int device, size_t keep);

    /** Leaves the pages of a live managed block with no advice but its arena's. */
    void (*withdraw_advice)(const void *ptr);

    /** Lets kernels on `device` reach the device memory of `owner`. */
    weir_status (*enable_peer)(int device, int owner);

    /** Whether the arena has `growth=vmm`. */
    bool (*maps_pages)(const weir_arena *arena);

    /** Forgets each device that was reset. Starts nothing. */
    void (*notice_resets)(void);

    /** Takes or gives up weir's reference to the device's context. The caller must have one of its own. */
    void (*hold_context)(int device, bool holds);

    /** A number that no other stream ever has, or 0. The caller knows the stream's context to be a live primary one. */
    uint64_t (*stream_key)(void *stream);

    /** As `allocate` of device memory, from the idle blocks that the stream has at hand. It calls no driver: the caller
     * vouches for the key and the device, and that the stream is not capturing. NULL proves nothing. A block for a
     * stream is marked. */
    void *(*take_cached)(uint64_t key, int device, size_t bytes, size_t alignment);

    /** As weir_free_async, on the same terms, of a marked block that came from this stream. It may record an event
     * there. Gives the block's size, or 0 if it did nothing. */
    size_t (*put_cached)(uint64_t key, int device, void *ptr);

    /** A live block has one bit for the preload. The second gives its size if that is set, and otherwise 0. */
    void (*mark)(const void *ptr);
    size_t (*marked_bytes)(const void *ptr, bool unmarks);

    /** False if the arena has `pooling=off`, so that a segment only ever holds one block. */
    bool (*is_pooling)(const weir_arena *arena);

    /** Whether this thread is in a function that supplies or watches segments, and so must not be served. */
    bool (*in_callback)(void);
} weir_entry_points;

#ifdef __cplusplus
}
#endif

#endif
