/* weir: pooled, stream-ordered device, managed and pinned memory.
 *
 * Threads: every function is thread-safe, except the last weir_shutdown.
 * Streams: a stream is the vendor's own handle, such as a cudaStream_t. NULL is the legacy default stream.
 * Errors:  a function that fails changes nothing, and weir_last_error says why. weir aborts or
 *          prints only if a function or an option asks it to. */
#ifndef WEIR_WEIR_H
#define WEIR_WEIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_API __attribute__((visibility("default")))

/** The calling thread's default stream, for code built with per-thread default streams. It cannot be registered. */
#define WEIR_STREAM_PER_THREAD ((void *)0x2)

/** Stands for the calling thread's current device wherever a function takes a device number. */
#define WEIR_CURRENT_DEVICE (-1)

/** What a call came to. A later release may add failures, so compare with WEIR_OK. */
typedef enum {
    WEIR_OK,
    WEIR_ERR_INVALID,     /**< An argument is wrong. */
    WEIR_ERR_NO_MEMORY,   /**< The request does not fit. */
    WEIR_ERR_NOT_OWNED,   /**< The pointer is not the start of a live block. */
    WEIR_ERR_CONFIG,      /**< An option's name or value is wrong. */
    WEIR_ERR_BACKEND,     /**< The driver is missing or reported a failure. */
    WEIR_ERR_UNSUPPORTED, /**< weir cannot do this here. */
    WEIR_ERR_STATE        /**< The call is not possible now: after a fork, for example. */
} weir_status;

typedef enum {
    WEIR_HOST, /**< Pageable host memory. */
    WEIR_DEVICE,
    WEIR_MANAGED,
    WEIR_PINNED
} weir_kind;

/* ---- Versions ---- */

/** The version of these headers. */
#define WEIR_VERSION_MAJOR 0
#define WEIR_VERSION_MINOR 1
#define WEIR_VERSION_PATCH 0

/** A version as one number that can be compared, in #if too. */
#define WEIR_MAKE_VERSION(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))
#define WEIR_VERSION WEIR_MAKE_VERSION(WEIR_VERSION_MAJOR, WEIR_VERSION_MINOR, WEIR_VERSION_PATCH)

/** The WEIR_VERSION of the library that is running, which may be newer than the program's. This starts nothing. */
WEIR_API int weir_version(void);

/** How the running library was built, for a log or a bug report. The lines start with `version: `, `commit: `,
 * `compiler: ` and `options: `. What the build did not record is `unknown`. This starts nothing. */
WEIR_API const char *weir_build_info(void);

/* ---- Starting and stopping ---- */

/** Applies the options in `conf` ("name=value,..." or NULL) and counts one more user of the library.
 *
 * Optional. The first allocation initialises weir from the environment, and counts as a user if there is none.
 * @retval WEIR_ERR_CONFIG  An option in `conf`, WEIR_CONF or WEIR_CONF_FILE is wrong.
 * @retval WEIR_ERR_STATE   weir is in use already, and `conf` would change an option of an arena or of the process. */
WEIR_API weir_status weir_init(const char *conf);

/** Counts one user fewer. The last call waits for the devices and releases everything, live blocks included.
 *
 * Optional. No other thread may be inside weir during the last call. weir_init may follow it.
 * Once weir's preload has pooled a call, it is a user that never leaves. */
WEIR_API weir_status weir_shutdown(void);

/** The cause and remedy of this thread's last failure. Never NULL; valid until the thread's next call to weir. */
WEIR_API const char *weir_last_error(void);

/** The enumerator's name, such as "WEIR_ERR_NO_MEMORY". Never NULL. */
WEIR_API const char *weir_status_name(weir_status status);

/* ---- Memory ---- */

/** Allocates on the current device. The memory is usable at once from any stream and, unless it is device memory,
 * from the host.
 *
 * The pointer is 256-byte aligned. Zero bytes gives NULL and WEIR_OK. On failure `*ptr` is NULL. */
WEIR_API weir_status weir_malloc(void **ptr, size_t bytes, weir_kind kind);

/** Frees a block as safely as cudaFree, and usually without waiting. NULL is ignored.
 *
 * Streams: the block is reused only after all work queued so far is done, on its device or, for pinned, managed
 *          and peer_access memory, on every active device. WEIR_HOST memory is reused at once, as after free().
 * Waits:   for the device, as cudaFree does, but only past pending_limit, after an allocation has missed such blocks,
 *          and on a thread that allocates. So a stream callback may use it. With nonblocking=true it never waits.
 * @retval WEIR_ERR_NOT_OWNED  `ptr` is not a live block. */
WEIR_API weir_status weir_free(void *ptr);

/** Allocates on the stream's device, for work queued on `stream` from now on.
 *
 * Streams: earlier work on `stream` may still be using device memory that this returns, so order any other stream
 *          after `stream` before it touches the block. The host may touch the other kinds at once.
 * Graphs:  on a capturing stream, the block has the same address in every launch, and nobody outside the capture gets
 *          it before the graph and its executables are gone. The capture stays valid, even after a failure.
 * @retval WEIR_ERR_STATE  The stream's capture has failed. */
WEIR_API weir_status weir_malloc_async(void **ptr, size_t bytes, weir_kind kind, void *stream);

/** Frees a block after the work already queued on `stream`. A NULL `ptr` is ignored.
 *
 * Streams: NULL means the default stream of the block's device. If another stream still uses the block, say so first
 *          with weir_record_use.
 * Graphs:  a block freed on a capturing stream is held back until the graph and its executables are gone or, where the
 *          backend cannot tell, until weir_graph_group_release. With CUDA 11.3 or later, work that follows in the
 *          capture may reuse device memory that it allocated.
 * @retval WEIR_ERR_NOT_OWNED  `ptr` is not a live block. */
WEIR_API weir_status weir_free_async(void *ptr, void *stream);

/** Frees a block that none of the caller's queued work uses. Never waits and calls no driver. NULL is ignored. */
WEIR_API weir_status weir_free_idle(void *ptr);

/** Declares that work already queued on `stream` uses the block, so that no later owner can overtake that work.
 *
 * `ptr` is the start of a live block; NULL is ignored. On a capturing stream, the use lasts as long as the graph. */
WEIR_API weir_status weir_record_use(void *ptr, void *stream);

/** Changes a block's size without moving it. Bytes cut off are freed as by weir_free.
 * @retval WEIR_ERR_NO_MEMORY  The memory after the block is not free. */
WEIR_API weir_status weir_resize(void *ptr, size_t bytes);

/** As weir_resize, but bytes are added as by weir_malloc_async and cut off as by weir_free_async.
 * @retval WEIR_ERR_UNSUPPORTED  `stream` is capturing. The capture stays valid. */
WEIR_API weir_status weir_resize_async(void *ptr, size_t bytes, void *stream);

/** The number of bytes that the owner of a live block may use: at least what it asked for. 0 for NULL. */
WEIR_API weir_status weir_usable_size(const void *ptr, size_t *bytes);

/** Waits for pending frees, and returns all idle segments or pages of every arena to the driver. */
WEIR_API weir_status weir_trim(void);

/** Asked to make room, for example by flushing another pool. True if the request is worth trying again.
 *
 * It runs in the thread whose request of `bytes` is about to fail, and may run in several at once. It may free, trim,
 * allocate and change limits, but must not use a weir_buffer or leave by longjmp or an exception. `device` is -1 for
 * WEIR_HOST. */
typedef bool weir_out_of_memory_handler(weir_kind kind, int device, size_t bytes, void *context);

/** Has the handler called whenever weir has tried all else. All handlers are called, for up to 16 rounds while any
 * returns true. A handler's own requests call none. There may be 32, and they outlast weir_shutdown. */
WEIR_API weir_status weir_out_of_memory_handler_add(weir_out_of_memory_handler *handler, void *context);

/** Undoes that, and waits until no other thread is running the handler. */
WEIR_API weir_status weir_out_of_memory_handler_remove(weir_out_of_memory_handler *handler, void *context);

/* ---- Labels ---- */

/** Gives a label to this thread's allocations until the matching pop, for traces and for the list of leaks.
 *
 * The text is copied. Labels nest, as "solve/smooth", up to 255 bytes. Past 65,535 different labels, a new one counts
 * as the label around it. */
WEIR_API weir_status weir_label_push(const char *label);

/** @retval WEIR_ERR_STATE  This thread has pushed no label. */
WEIR_API weir_status weir_label_pop(void);

/** Labels the live block that holds `ptr`, as if it had been allocated within weir_label_push(label) on this thread.
 * It is for a name that is known only after the allocation, and starts nothing.
 * @retval WEIR_ERR_NOT_OWNED  No live block of weir's holds `ptr`. */
WEIR_API weir_status weir_label_block(const void *ptr, const char *label);

/* ---- Streams ---- */

/** Lets calls on `stream` skip the driver. Counted; the default stream needs no registration.
 *
 * In return, unregister the stream before destroying it, capturing on it or joining it to a capture. */
WEIR_API weir_status weir_stream_register(void *stream);

/** Undoes one weir_stream_register. After the last, weir uses the handle only during calls that pass it. */
WEIR_API weir_status weir_stream_unregister(void *stream);

/* ---- Graphs ---- */

/** Puts the graph that `stream` is capturing in a group, before anything else in that capture calls weir.
 *
 * `group` is any number but 0. The graphs of a group share their temporaries, so no two may run at the same time, and
 * a launch may overwrite any block that was allocated in a later capture of the group.
 * @retval WEIR_ERR_STATE        `stream` is not capturing, or its capture has used weir already.
 * @retval WEIR_ERR_UNSUPPORTED  The driver is CUDA 11.2 or SYCL, which cannot tell captures apart. */
WEIR_API weir_status weir_graph_group_join(uint64_t group, void *stream);

/** Says that a group's graphs will not be launched again. 0 stands for all the graphs that joined no group.
 *
 * On HIP, SYCL and CUDA 11.2, their blocks are held until this call, and then until the queued work is done. Elsewhere
 * the driver tells weir when a graph is gone, and this only frees the number for a new group. */
WEIR_API weir_status weir_graph_group_release(uint64_t group);

/* ---- Arenas ---- */

/** A pool of one kind of memory on one device, with options of its own. */
typedef struct weir_arena weir_arena;

/** Flags of weir_arena_create. */
enum {
    WEIR_ARENA_HOME_STREAM = 1 /**< weir_arena_malloc and weir_arena_free are ordered on the home stream. */
};

/** The arena that weir_malloc uses for this kind and device. It lives until the last weir_shutdown. */
WEIR_API weir_status weir_arena_default(weir_kind kind, int device, weir_arena **arena);

/** Creates an arena that shares no segment with any other.
 *
 * `name` is 1 to 63 letters, digits, '_' and '-', whose case makes no difference. `conf` holds options without a kind,
 * such as "limit=1GiB", or is NULL. Options such as arena.NAME.limit override it. The kind's own limit applies too.
 * With WEIR_ARENA_HOME_STREAM, `home_stream` must outlive the arena, and weir_stream_register makes calls on it faster.
 * Without that flag, `home_stream` must be NULL. */
WEIR_API weir_status weir_arena_create(const char *name, weir_kind kind, int device, const char *conf, unsigned flags,
                                       void *home_stream, weir_arena **arena);

/** Finds an arena by the name it was created with. */
WEIR_API weir_status weir_arena_find(const char *name, weir_arena **arena);

/** Waits for a named arena's pending frees and releases it. No other thread may be using its handle.
 * @retval WEIR_ERR_STATE  It has live blocks, or blocks that a captured graph may use. */
WEIR_API weir_status weir_arena_destroy(weir_arena *arena);

/** As weir_malloc or, if the arena has a home stream, as weir_malloc_async on it.
 *
 * `alignment` is a power of two up to 1 GiB, or 0 for the default of 256. */
WEIR_API weir_status weir_arena_malloc(weir_arena *arena, void **ptr, size_t bytes, size_t alignment);

/** As weir_malloc_async. A NULL `stream` is the default stream of the arena's device. */
WEIR_API weir_status weir_arena_malloc_async(weir_arena *arena, void **ptr, size_t bytes, size_t alignment,
                                             void *stream);

/** As weir_free or, if the arena has a home stream, as weir_free_async on it.
 * @retval WEIR_ERR_NOT_OWNED  `ptr` is not a live block of this arena. */
WEIR_API weir_status weir_arena_free(weir_arena *arena, void *ptr);

/** Returns idle segments or pages until the arena holds at most `keep_bytes`, or has none. `released` may be NULL. */
WEIR_API weir_status weir_arena_trim(weir_arena *arena, size_t keep_bytes, size_t *released);

/** Reads one statistic of one arena. `name` has no prefix: "held_bytes". */
WEIR_API weir_status weir_arena_stat(weir_arena *arena, const char *name, uint64_t *value);

typedef struct {
    size_t struct_size; /**< The caller sets this to sizeof(weir_arena_attributes). */
    const char *name;   /**< Valid while the arena lives. Empty for a default arena. */
    weir_kind kind;
    int device; /**< -1 for WEIR_HOST. */
    bool has_home_stream;
    void *home_stream;
} weir_arena_attributes;

/** Says what the arena was created with. */
WEIR_API weir_status weir_arena_info(weir_arena *arena, weir_arena_attributes *attributes);

/* ---- Pointer queries ----
 * Any address is allowed. One in weir's memory is answered with no lock and no driver call; others go to the driver.
 * NULL is host memory. */

/** PETSc's PetscMemType. Managed memory counts as device memory, and pinned memory as host memory.
 * On the host backend all memory is WEIR_MEMTYPE_HOST, whatever its kind. */
typedef enum {
    WEIR_MEMTYPE_HOST = 0,
    WEIR_MEMTYPE_CUDA = 0x01,
    WEIR_MEMTYPE_HIP = 0x03,
    WEIR_MEMTYPE_SYCL = 0x05,
    WEIR_MEMTYPE_NVSHMEM = 0x11 /**< Reserved: no query gives it. */
} weir_memtype;

/** With growth=vmm, `base` is the reserved range, which IPC cannot export, and `base_bytes` is how far that has ever
 * been mapped. */
typedef struct {
    size_t struct_size; /**< The caller sets this to sizeof(weir_pointer_attributes). */
    weir_kind kind;
    weir_memtype memtype;
    int device;        /**< -1 for WEIR_HOST. */
    weir_arena *owner; /**< NULL if the memory is not weir's. */
    void *base;        /**< The start of the driver's allocation, which IPC exports. NULL if unknown. */
    size_t base_bytes; /**< The size of that allocation. */
    size_t offset;     /**< The address minus `base`. */
} weir_pointer_attributes;

/** Describes the memory at an address, which need not be in a live block. The second gives only the kind. */
WEIR_API weir_status weir_pointer_info(const void *ptr, weir_pointer_attributes *attributes);
WEIR_API weir_status weir_pointer_kind(const void *ptr, weir_kind *kind);

/** Finds the live block around an address, and its size as requested. Either output may be NULL.
 *
 * It calls no driver. The first query of an address takes one step for every 64 KiB from the block's start.
 * @retval WEIR_ERR_NOT_OWNED  The address is in no live block. */
WEIR_API weir_status weir_pointer_block(const void *ptr, void **start, size_t *bytes);

/** Whether the kind is WEIR_DEVICE, WEIR_MANAGED or WEIR_PINNED; the last is true for any of the three. */
WEIR_API weir_status weir_pointer_is_device(const void *ptr, bool *answer);
WEIR_API weir_status weir_pointer_is_managed(const void *ptr, bool *answer);
WEIR_API weir_status weir_pointer_is_pinned(const void *ptr, bool *answer);
WEIR_API weir_status weir_pointer_is_gpu_accessible(const void *ptr, bool *answer);

/** As PETSc's PetscMemTypeHost and its fellows. NVSHMEM memory is also CUDA memory. */
WEIR_API bool weir_memtype_is_host(weir_memtype memtype);
WEIR_API bool weir_memtype_is_device(weir_memtype memtype);
WEIR_API bool weir_memtype_is_cuda(weir_memtype memtype);
WEIR_API bool weir_memtype_is_hip(weir_memtype memtype);
WEIR_API bool weir_memtype_is_sycl(weir_memtype memtype);
WEIR_API bool weir_memtype_is_nvshmem(weir_memtype memtype);

/* ---- Devices ---- */

/** Starts the driver if need be, and names the backend in use: "cuda", "hip", "sycl" or "host". */
WEIR_API weir_status weir_backend_name(const char **name);

/** Names the source of WEIR_HOST memory under the options in force: "jemalloc" or "system". It may load jemalloc.
 * @retval WEIR_ERR_BACKEND  The option host_allocator asks for jemalloc, and it cannot be had. */
WEIR_API weir_status weir_host_allocator_name(const char **name);

/** How many devices the backend has. This starts the driver if need be. */
WEIR_API weir_status weir_device_count(int *count);

typedef struct {
    size_t struct_size; /**< The caller sets this to sizeof(weir_device_attributes). */
    char name[256];
    size_t total_bytes;
} weir_device_attributes;

/** Describes a device without creating a context on it. */
WEIR_API weir_status weir_device_info(int device, weir_device_attributes *attributes);

/** Drops a device's device, managed and pinned blocks, live ones included, the sides of buffers that lay in them,
 * its streams' registrations, and the streams that weir made on it.
 *
 * weir does this by itself after cudaDeviceReset, so the first call after a reset drops nothing that was allocated
 * since. Any other call waits for the device and returns the memory, and no other thread may be using the device. */
WEIR_API weir_status weir_device_forget(int device);

/* ---- Options and statistics ---- */

/** Sets one option, such as "device.limit", "device.1.limit" or "arena.NAME.limit". WEIR_CONF still has the last word.
 *
 * Lowering a limit first trims the arenas as far as it must, and so can wait for a device.
 * @retval WEIR_ERR_STATE  weir is in use and the option cannot change, or more than the new limit is still held. */
WEIR_API weir_status weir_option_set(const char *name, const char *value);

/** Writes the value in force as text that weir_option_set accepts. 64 bytes are enough for all but a file's name. */
WEIR_API weir_status weir_option_get(const char *name, char *value, size_t capacity);

/** The name of each option in turn, from index 0, and then each name that is set for one device or one arena.
 * NULL after the last. The text is valid until the thread's next call of this function. */
WEIR_API const char *weir_option_name(size_t index);

typedef struct {
    size_t struct_size; /**< The caller sets this to sizeof(weir_option_attributes). */
    char value[1024];
    char source[1040]; /**< "default", "FILE:LINE", "weir_arena_create", "program" or "WEIR_CONF". */
    const char *default_value;
    const char *accepts; /**< This and `meaning` are for people to read. */
    const char *meaning;
    bool can_change; /**< While weir is in use. */
    /** What a percentage comes to, on device 0 if the name has none, and how many ranks divided it. Both are 0 for
     * other values, and until the driver has started. */
    size_t share_bytes;
    unsigned share_ranks;
} weir_option_attributes;

/** Describes an option: its value in force, where that came from, and what it accepts. */
WEIR_API weir_status weir_option_info(const char *name, weir_option_attributes *attributes);

/** Reads a statistic such as "device.held_bytes", "device.0.held_bytes" or "arena.NAME.held_bytes".
 * This does not start the driver. */
WEIR_API weir_status weir_stat(const char *name, uint64_t *value);

#ifdef __cplusplus
}
#endif

#endif
