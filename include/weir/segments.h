/* Arenas over memory that the program supplies, and notice of the segments that an arena takes and gives back.
 *
 * weir calls the functions that these take from any thread that grows or shrinks the arena. The arena's device is
 * current then, and the thread's capture mode is relaxed. They may call the vendor's runtime, MPI or NCCL, but of weir
 * only weir_pointer_token. They must return: no exception or longjmp may leave them. Other calls of weir, on any arena,
 * may wait for them, so they must not wait for a thread that is in one, or for a lock that it holds. An int result is
 * 0 for success, and weir's message repeats any other. */
#ifndef WEIR_SEGMENTS_H
#define WEIR_SEGMENTS_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Where an arena's memory comes from: set either `allocate` and `release`, or `base` and `bytes`. */
typedef struct {
    size_t struct_size; /**< The caller sets this to sizeof(weir_upstream). */
    void *context;      /**< Passed to the functions, which may run in several threads at once. */
    /** Gives at least 64 KiB, 256-byte aligned and of the arena's kind. A failure counts as a lack of memory. */
    int (*allocate)(void **ptr, size_t bytes, void *context);
    /** Takes back a segment that no work uses. After a failure weir keeps it, and tries again at the next trim. */
    int (*release)(void *ptr, size_t bytes, void *context);
    /** May be NULL. Told of a segment that weir gives up unreleased: after a device reset, which may have destroyed
     * it, or when `release` fails at the last weir_shutdown or in weir_device_forget. */
    int (*forget)(void *ptr, size_t bytes, void *context);
    /** One fixed range of at least 128 KiB. It is the arena's until that is destroyed or its device is forgotten. */
    void *base;
    size_t bytes;
} weir_upstream;

/** As weir_arena_create, but the arena takes its memory from `upstream`, which is copied, and not from the driver.
 * @retval WEIR_ERR_INVALID    The range is too small, or overlaps memory that weir has already.
 * @retval WEIR_ERR_NO_MEMORY  The range is more than the kind's limit allows. */
WEIR_API weir_status weir_arena_create_over(const char *name, weir_kind kind, int device, const char *conf,
                                            unsigned flags, void *home_stream, const weir_upstream *upstream,
                                            weir_arena **arena);

/** Told of a segment before any block is cut from it. It may set `*token`, to a registration's handle for example.
 * After a failure the segment goes back, and the request that needed it fails with WEIR_ERR_BACKEND. */
typedef int weir_segment_added(void *base, size_t bytes, void **token, void *context);

/** Told of a segment before it goes back, or when weir learns that a reset has destroyed it. */
typedef void weir_segment_removed(void *base, size_t bytes, void *token, void *context);

/** Calls `added` for each segment that the arena has now or takes later, and `removed` once for each of those.
 *
 * Any arena can be watched, by several watchers if their contexts differ. No two calls for one arena run at once.
 * @retval WEIR_ERR_BACKEND      `added` failed. `removed` has been called for the segments before that one.
 * @retval WEIR_ERR_UNSUPPORTED  The arena has growth=vmm, whose pages come and go within one segment. */
WEIR_API weir_status weir_arena_watch(weir_arena *arena, weir_segment_added *added, weir_segment_removed *removed,
                                      void *context);

/** Calls `removed` for each segment, and then neither function again. Destroying the arena does the same. */
WEIR_API weir_status weir_arena_unwatch(weir_arena *arena, void *context);

/** The token that the watcher with this context gave to the segment around `ptr`, which lies in a live block.
 * @retval WEIR_ERR_NOT_OWNED  That watcher knows no segment there. */
WEIR_API weir_status weir_pointer_token(const void *ptr, const void *context, void **token);

#ifdef __cplusplus
}
#endif

#endif
