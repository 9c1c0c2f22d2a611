/* call.h: an intercepted call, and the vendor that it was meant for.
 *
 * Every argument of the wrapped functions is an integer or a pointer, which the 64-bit ABIs pass in one word each. So
 * one handler serves both vendors, and one forwarder serves every function. Cast a word to the argument's own type
 * before use: the upper half of a 32-bit argument is undefined. */
#pragma once

#include <stdatomic.h>

#include "weir/weir.h"

#define PRELOAD_EXPORT __attribute__((visibility("default")))
#define PRELOAD_HIDDEN __attribute__((visibility("hidden")))
/* The library is loaded with the program, so its threads' variables need no call to find. */
#define PRELOAD_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define PRELOAD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRELOAD_STREAM_LEGACY ((void *)0x1)

typedef uintptr_t preload_word;

enum {
    PRELOAD_MAX_WORDS = 11,
    PRELOAD_MAX_DEVICES = 64,
    PRELOAD_ENDED = 1,
    PRELOAD_TEXTURE_ALIGNMENT = 512,
    PRELOAD_LARGE_DEVICE_BLOCK = 1 << 20
};

/* CUDA and HIP agree on these codes. */
enum {
    PRELOAD_SUCCESS = 0,
    PRELOAD_INVALID_VALUE = 1,
    PRELOAD_OUT_OF_MEMORY = 2,
    PRELOAD_NOT_INITIALIZED = 3,
    PRELOAD_PEER_ACCESS_ALREADY_ENABLED = 704,
    PRELOAD_CONTEXT_IS_DESTROYED = 709,
    PRELOAD_NOT_SUPPORTED = 801,
    PRELOAD_CAPTURE_IMPLICIT = 906
};

/* And on these pointer attributes. */
enum {
    PRELOAD_HOST_POINTER = 4,
    PRELOAD_SYNC_MEMOPS = 6,
    PRELOAD_BUFFER_ID = 7,
    PRELOAD_IS_IPC_CAPABLE = 10,
    PRELOAD_RANGE_START = 11,
    PRELOAD_RANGE_SIZE = 12,
    PRELOAD_MEMORY_POOL = 17
};

/* And on these flags for managed memory. */
enum {
    PRELOAD_ATTACH_GLOBAL = 1,
    PRELOAD_ATTACH_HOST = 2,
    PRELOAD_ATTACH_SINGLE = 4
};

typedef struct preload_vendor preload_vendor;
typedef struct preload_call preload_call;
typedef int preload_handler(const preload_call *call);

typedef struct {
    const preload_vendor *vendor;
    const char *symbol;
    int version; /* By which cuGetProcAddress knows this form. */
    size_t word_count;
    preload_handler *handler;
    void (*wrapper)(void);          /* What a lookup in the vendor's library gives. */
    void (*exported)(void);         /* What a program that links the vendor's library calls. */
    _Atomic(void *) real;           /* These two are found on first use. */
    _Atomic(void *) later;          /* The next definition after the exported one, or `real`. */
    _Atomic(void *) default_stream; /* What a NULL stream means to it, found on first use too. */
} preload_function;

struct preload_call {
    preload_function *function;
    preload_word words[PRELOAD_MAX_WORDS]; /* Those beyond the function's own are 0. */
    const void *caller;
};

typedef struct {
    void *start;
    size_t bytes;
} preload_range;

/* Where a call would run. */
typedef struct {
    int device;  /* Negative if there is no usable context. */
    bool served; /* It is the device's primary context. */
} preload_place;

struct preload_vendor {
    const char *backend;
    const char *const *libraries; /* The names under which it may be loaded, and then NULL. */
    const char *per_thread_suffix;
    preload_function *functions;
    size_t function_count;

    /* Of a stream, or of the calling thread for NULL and the default streams. */
    preload_place (*locate)(void *stream);
    /* Waits for a device that is in use, or for WEIR_CURRENT_DEVICE the thread's context. Gives the vendor's code. */
    int (*synchronize)(int device);
    int (*synchronize_stream)(void *stream);
    /* Frees a scrap of memory, so that the driver waits, or objects to a capture, just as for a real free. */
    int (*imitate_free)(int device);
    /* A number that changes when the device is reset, and is PRELOAD_ENDED until it is opened again. 0 if there is none
     * to be had. */
    uint64_t (*incarnation)(int device);
    /* The same number for the thread's context, which no other context ever has. */
    uint64_t (*current_incarnation)(void);
    /* Also true of the legacy stream while a capture forbids its use. */
    bool (*is_capturing)(void *stream);
    int (*exchange_capture_mode)(unsigned *mode);
    /* The device's default memory pool, or the one that it allocates from now. NULL if it has none. */
    void *(*memory_pool)(int device, bool current);
    /* How much the vendor writes for a pointer attribute that is a size or an id. */
    size_t (*attribute_bytes)(unsigned name, const void *ptr);
    /* What keeps pooled managed blocks from affecting each other, or 0 if nothing does. */
    size_t (*managed_alignment)(int device);
    /* These two keep the thread's last error as the vendor's own call would leave it. `fail` returns its argument. */
    int (*fail)(int result);
    void (*clear_error)(void);
};

extern const preload_vendor preload_cuda;
extern const preload_vendor preload_hip;

/* Calls the vendor's own function. */
int preload_forward(const preload_call *call);

/* The same, but with an address that no driver knows in one of the words, so that the answer is the vendor's own. */
int preload_forward_as_unknown(const preload_call *call, size_t word);
#define PRELOAD_UNKNOWN_ADDRESS ((void *)0x1)

void *preload_default_stream_of(preload_function *function);

/* The stream in one of the words. It is never NULL, since the function's name says which default stream that means. */
static inline void *preload_stream_of(const preload_call *call, size_t word)
{
    return call->words[word] ? (void *)call->words[word] : preload_default_stream_of(call->function);
}

/* For a vendor's imitate_free. */
int preload_free_a_scrap(int (*allocate)(void **, size_t), int (*release)(void *));

/* Whether this is the form for per-thread default streams. */
bool preload_is_per_thread(const preload_function *function);

static inline size_t preload_round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static inline void preload_raise_to(atomic_uint_fast64_t *figure, uint64_t value)
{
    uint_fast64_t known = atomic_load_explicit(figure, memory_order_relaxed);
    while (known < value && !atomic_compare_exchange_weak(figure, &known, value))
        continue;
}

/* The driver promises 256 bytes, but gives more, and textures, direct I/O and the export of ranges rely on that. */
static inline size_t preload_device_alignment(size_t bytes, size_t page)
{
    return bytes >= PRELOAD_LARGE_DEVICE_BLOCK ? page : PRELOAD_TEXTURE_ALIGNMENT;
}

static inline bool preload_is_default_stream(const void *stream)
{
    return (uintptr_t)stream <= (uintptr_t)WEIR_STREAM_PER_THREAD;
}

static inline const preload_vendor *preload_vendor_of(const preload_call *call)
{
    return call->function->vendor;
}
