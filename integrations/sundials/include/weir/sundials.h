/* weir for SUNDIALS 6 and 7: a SUNMemoryHelper. */
#ifndef WEIR_SUNDIALS_H
#define WEIR_SUNDIALS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <sundials/sundials_config.h>
#include <sundials/sundials_memory.h>
#include <weir/stream.h>

/** Flags of weir_sundials_helper. */
enum {
    /** Memory is allocated and freed in the order of the stream that SUNDIALS names, which is the fast path.
     *
     * All work on a vector must then be on its stream or ordered with it, and the stream must outlive the vector.
     * A new vector is allocated on the default stream: synchronise that before you give the vector another. */
    WEIR_SUNDIALS_STREAM_ORDERED = 1
};

/* Names that end in an underscore are private. */
#define WEIR_SUNDIALS_SINCE_(major, minor)                                                                             \
    (100 * SUNDIALS_VERSION_MAJOR + SUNDIALS_VERSION_MINOR >= 100 * (major) + (minor))

#if !WEIR_SUNDIALS_SINCE_(6, 0)
#error "weir needs SUNDIALS 6.0 or later"
#elif WEIR_SUNDIALS_SINCE_(7, 0)
#include <sundials/sundials_errors.h>
#define WEIR_SUNDIALS_ERROR_(code) (code)
#define WEIR_SUNDIALS_NEW_MEMORY_(helper) SUNMemoryNewEmpty((helper)->sunctx)
#else
#define WEIR_SUNDIALS_ERROR_(code) (-1)
#define WEIR_SUNDIALS_NEW_MEMORY_(helper) SUNMemoryNewEmpty()
#endif

typedef struct {
    unsigned long allocations, frees;
    size_t live_bytes, peak_bytes;
} weir_sundials_counts_;

typedef struct {
    unsigned flags;
    weir_sundials_counts_ counts[WEIR_PINNED + 1];
} weir_sundials_content_;

static inline weir_sundials_content_ *weir_sundials_content_of_(SUNMemoryHelper helper)
{
    return (weir_sundials_content_ *)helper->content;
}

/* SUNDIALS passes a failure on without a word, or drops it, so the cause is printed here. */
static inline int weir_sundials_refuse_(int code, const char *cause)
{
    fprintf(stderr, "weir's SUNMemoryHelper: %s\n", cause);
    return code;
}

static inline int weir_sundials_result_(weir_status status)
{
    if (status == WEIR_ERR_NO_MEMORY)
        return weir_sundials_refuse_(WEIR_SUNDIALS_ERROR_(SUN_ERR_MALLOC_FAIL), weir_last_error());
    return status == WEIR_OK ? 0 : weir_sundials_refuse_(WEIR_SUNDIALS_ERROR_(SUN_ERR_EXT_FAIL), weir_last_error());
}

static inline int weir_sundials_kind_(SUNMemoryType type, weir_kind *kind)
{
    *kind = type == SUNMEMTYPE_PINNED   ? WEIR_PINNED
            : type == SUNMEMTYPE_DEVICE ? WEIR_DEVICE
            : type == SUNMEMTYPE_UVM    ? WEIR_MANAGED
                                        : WEIR_HOST;
    if (*kind == WEIR_HOST && type != SUNMEMTYPE_HOST)
        return weir_sundials_refuse_(WEIR_SUNDIALS_ERROR_(SUN_ERR_ARG_OUTOFRANGE), "that is no SUNMemoryType");
    return 0;
}

/* The kernels of a GPU build would fault on another backend's memory, and a SYCL queue is not a pointer to a stream. */
static inline int weir_sundials_check_backend_(void)
{
    const char *backend = "";
    int failure = weir_sundials_result_(weir_backend_name(&backend));
    bool suits = strcmp(backend, "sycl") != 0;
#if defined(SUNDIALS_NVECTOR_CUDA)
    suits = strcmp(backend, "cuda") == 0;
#elif defined(SUNDIALS_NVECTOR_HIP)
    suits = strcmp(backend, "hip") == 0;
#elif defined(SUNDIALS_NVECTOR_SYCL)
    suits = false;
#endif
    if (failure || suits)
        return failure;
    return weir_sundials_refuse_(WEIR_SUNDIALS_ERROR_(SUN_ERR_EXT_FAIL),
                                 "this build of SUNDIALS cannot use weir's backend; see the option `backend`");
}

/* A queue points to a stream. False if neither the call nor the helper has one. */
static inline bool weir_sundials_stream_(SUNMemoryHelper helper, void *queue, void **stream)
{
#if WEIR_SUNDIALS_SINCE_(7, 3)
    queue = queue ? queue : helper->queue;
#else
    (void)helper;
#endif
    *stream = NULL;
    if (queue)
        memcpy(stream, queue, sizeof *stream);
    return queue != NULL;
}

static inline bool weir_sundials_is_ordered_(SUNMemoryHelper helper, void *queue, void **stream)
{
    return (weir_sundials_content_of_(helper)->flags & WEIR_SUNDIALS_STREAM_ORDERED) &&
           weir_sundials_stream_(helper, queue, stream);
}

static inline int weir_sundials_alloc_(SUNMemoryHelper helper, SUNMemory *result, size_t bytes, SUNMemoryType type,
                                       void *queue)
{
    weir_kind kind;
    void *stream = NULL;
    *result = NULL;
    int failure = weir_sundials_kind_(type, &kind);
    if (!failure && kind != WEIR_HOST)
        failure = weir_sundials_check_backend_();
    if (failure)
        return failure;
    SUNMemory memory = WEIR_SUNDIALS_NEW_MEMORY_(helper);
    if (!memory)
        return weir_sundials_refuse_(WEIR_SUNDIALS_ERROR_(SUN_ERR_MALLOC_FAIL), "the host is out of memory");
    bool ordered = kind != WEIR_HOST && weir_sundials_is_ordered_(helper, queue, &stream);
    failure = weir_sundials_result_(ordered ? weir_malloc_async(&memory->ptr, bytes, kind, stream)
                                            : weir_malloc(&memory->ptr, bytes, kind));
    if (failure) {
        free(memory);
        return failure;
    }
    memory->type = type;
    memory->own = SUNTRUE;
#if WEIR_SUNDIALS_SINCE_(6, 5)
    weir_sundials_counts_ *counts = &weir_sundials_content_of_(helper)->counts[kind];
    memory->bytes = bytes;
    counts->allocations++;
    counts->live_bytes += bytes;
    counts->peak_bytes = counts->live_bytes > counts->peak_bytes ? counts->live_bytes : counts->peak_bytes;
#endif
    *result = memory;
    return 0;
}

static inline int weir_sundials_dealloc_(SUNMemoryHelper helper, SUNMemory memory, void *queue)
{
    if (memory && memory->own) {
        weir_kind kind;
        void *stream = NULL;
        int failure = weir_sundials_kind_(memory->type, &kind);
        bool ordered = kind != WEIR_HOST && weir_sundials_is_ordered_(helper, queue, &stream);
        if (!failure)
            failure = weir_sundials_result_(ordered ? weir_free_async(memory->ptr, stream) : weir_free(memory->ptr));
        if (failure)
            return failure;
#if WEIR_SUNDIALS_SINCE_(6, 5)
        weir_sundials_content_of_(helper)->counts[kind].frees++;
        weir_sundials_content_of_(helper)->counts[kind].live_bytes -= memory->bytes;
#endif
    }
    free(memory);
    return 0;
}

/* As in SUNDIALS's own helpers, the host makes such a copy at once, and needs no GPU for it. */
static inline bool weir_sundials_copy_on_host_(SUNMemory to, SUNMemory from, size_t bytes)
{
    bool on_host = (to->type == SUNMEMTYPE_HOST || to->type == SUNMEMTYPE_PINNED) &&
                   (from->type == SUNMEMTYPE_HOST || from->type == SUNMEMTYPE_PINNED);
    if (on_host && bytes > 0)
        memcpy(to->ptr, from->ptr, bytes);
    return on_host;
}

static inline int weir_sundials_copy_(SUNMemoryHelper helper, SUNMemory to, SUNMemory from, size_t bytes, void *queue)
{
    void *stream = NULL;
    if (weir_sundials_copy_on_host_(to, from, bytes))
        return 0;
    /* The copy is on the default stream, and the queue may still hold the work of a block's last owner. */
    weir_status status = weir_sundials_is_ordered_(helper, queue, &stream) ? weir_stream_synchronize(stream) : WEIR_OK;
    return weir_sundials_result_(status == WEIR_OK ? weir_memcpy(to->ptr, from->ptr, bytes, WEIR_COPY_AUTO) : status);
}

static inline int weir_sundials_copy_async_(SUNMemoryHelper helper, SUNMemory to, SUNMemory from, size_t bytes,
                                            void *queue)
{
    void *stream;
    if (weir_sundials_copy_on_host_(to, from, bytes))
        return 0;
    weir_sundials_stream_(helper, queue, &stream);
    return weir_sundials_result_(weir_memcpy_async(to->ptr, from->ptr, bytes, WEIR_COPY_AUTO, stream));
}

#if WEIR_SUNDIALS_SINCE_(7, 3)
static inline int weir_sundials_alloc_strided_(SUNMemoryHelper helper, SUNMemory *result, size_t bytes, size_t stride,
                                               SUNMemoryType type, void *queue)
{
    int failure = weir_sundials_alloc_(helper, result, bytes, type, queue);
    if (*result)
        (*result)->stride = stride;
    return failure;
}
#endif

#if WEIR_SUNDIALS_SINCE_(6, 5)
static inline int weir_sundials_stats_(SUNMemoryHelper helper, SUNMemoryType type, unsigned long *allocations,
                                       unsigned long *frees, size_t *live_bytes, size_t *peak_bytes)
{
    weir_kind kind;
    int failure = weir_sundials_kind_(type, &kind);
    if (failure)
        return failure;
    const weir_sundials_counts_ *counts = &weir_sundials_content_of_(helper)->counts[kind];
    *allocations = counts->allocations;
    *frees = counts->frees;
    *live_bytes = counts->live_bytes;
    *peak_bytes = counts->peak_bytes;
    return 0;
}
#endif

static inline int weir_sundials_destroy_(SUNMemoryHelper helper)
{
    if (helper) {
        free(helper->content);
        free(helper->ops);
    }
    free(helper);
    return 0;
}

static inline SUNMemoryHelper weir_sundials_clone_(SUNMemoryHelper helper);

/** A helper for N_VNewWithMemHelp_Cuda and its fellows, which takes each type of memory from weir's default arenas.
 *
 * End it with SUNMemoryHelper_Destroy. An operation that fails prints the cause, and returns SUNDIALS's code for it.
 * As with SUNDIALS's own helpers, one thread uses it at a time, and each clone counts its own statistics.
 * Streams: with no flag, a block is reused only after all work queued before its free, as with cudaFree. The same
 *          holds with the flag when SUNDIALS names no stream, as for its matrices.
 * @return NULL, after printing the cause, if there is no context, a flag is unknown, or the host is out of memory. */
static inline SUNMemoryHelper weir_sundials_helper(SUNContext context, unsigned flags)
{
    if (!context || (flags & ~(unsigned)WEIR_SUNDIALS_STREAM_ORDERED)) {
        weir_sundials_refuse_(0, context ? "a flag is unknown" : "it needs a SUNContext");
        return NULL;
    }
    SUNMemoryHelper helper = SUNMemoryHelper_NewEmpty(context);
    if (helper)
        helper->content = calloc(1, sizeof(weir_sundials_content_));
    if (!helper || !helper->content) {
        weir_sundials_destroy_(helper);
        weir_sundials_refuse_(0, "the host is out of memory");
        return NULL;
    }
    weir_sundials_content_of_(helper)->flags = flags;
    helper->ops->alloc = weir_sundials_alloc_;
    helper->ops->dealloc = weir_sundials_dealloc_;
    helper->ops->copy = weir_sundials_copy_;
    helper->ops->copyasync = weir_sundials_copy_async_;
    helper->ops->clone = weir_sundials_clone_;
    helper->ops->destroy = weir_sundials_destroy_;
#if WEIR_SUNDIALS_SINCE_(6, 5)
    helper->ops->getallocstats = weir_sundials_stats_;
#endif
#if WEIR_SUNDIALS_SINCE_(7, 3)
    helper->ops->allocstrided = weir_sundials_alloc_strided_;
#endif
    return helper;
}

static inline SUNMemoryHelper weir_sundials_clone_(SUNMemoryHelper helper)
{
    SUNMemoryHelper clone = weir_sundials_helper(helper->sunctx, weir_sundials_content_of_(helper)->flags);
#if WEIR_SUNDIALS_SINCE_(7, 3)
    if (clone)
        clone->queue = helper->queue;
#endif
    return clone;
}

#endif
