/* hip.c: the wrappers of the HIP runtime, and what the handlers need to ask of it. */
#include <unistd.h>

#include "preload/pool.h"
#include "preload/symbols.h"

static preload_handler advise;
static preload_handler destroy_stream;

#define PRELOAD_VENDOR preload_hip
#define PRELOAD_FUNCTIONS "preload/hip_functions.def"
#include "preload/wrappers.h"

enum {
    SET_COARSE_GRAIN = 100 /* A hipMemoryAdvise. */
};

static struct {
    int (*get_last_error)(void);
    int (*peek_at_last_error)(void);
    int (*get_device)(int *);
    int (*set_device)(int);
    int (*get_state)(int, unsigned *, int *);
    int (*synchronize)(void);
    int (*get_stream_device)(void *);
    int (*get_capture_status)(void *, unsigned *);
    int (*synchronize_stream)(void *);
    int (*allocate)(void **, size_t);
    int (*free)(void *);
    int (*get_host_flags)(unsigned *, void *);
    int (*exchange_capture_mode)(unsigned *);
    int (*get_default_pool)(void **, int);
    int (*get_current_pool)(void **, int);
    int (*get_attribute)(void *, unsigned, const void *);
} runtime;

static const preload_need needs[] = {
    {"hipGetLastError", &runtime.get_last_error},
    {"hipPeekAtLastError", &runtime.peek_at_last_error},
    {"hipGetDevice", &runtime.get_device},
    {"hipSetDevice", &runtime.set_device},
    {"hipDevicePrimaryCtxGetState", &runtime.get_state},
    {"hipDeviceSynchronize", &runtime.synchronize},
    {"hipGetStreamDeviceId", &runtime.get_stream_device},
    {"hipStreamIsCapturing", &runtime.get_capture_status},
    {"hipStreamSynchronize", &runtime.synchronize_stream},
    {"hipMalloc", &runtime.allocate},
    {"hipFree", &runtime.free},
    {"hipHostGetFlags", &runtime.get_host_flags},
    {"hipThreadExchangeStreamCaptureMode", &runtime.exchange_capture_mode},
    {"hipDeviceGetDefaultMemPool", &runtime.get_default_pool},
    {"hipDeviceGetMemPool", &runtime.get_current_pool},
    {"hipPointerGetAttribute", &runtime.get_attribute},
};

static atomic_bool has_coarse_blocks;

static bool find_runtime(void)
{
    static atomic_bool found;
    return atomic_load(&found) || preload_find_needs(&preload_hip, needs, PRELOAD_COUNT(needs), 0, &found);
}

/* Before ROCm 6.2 only NULL names the default stream. */
static void *handle_of(void *stream)
{
    return stream == PRELOAD_STREAM_LEGACY ? NULL : stream;
}

static preload_place locate(void *stream)
{
    int device = -1;
    if (!find_runtime())
        return (preload_place){.device = -1};
    if (!preload_is_default_stream(stream))
        device = runtime.get_stream_device(stream);
    else if (runtime.get_device(&device) != PRELOAD_SUCCESS)
        device = -1;
    return (preload_place){device, device >= 0 && device < PRELOAD_MAX_DEVICES};
}

/* A device that has never had work is left alone. */
static int on_device(int device, int (*act)(void))
{
    int current;
    unsigned flags;
    int active = 0;
    int result = runtime.get_device(&current);
    if (result != PRELOAD_SUCCESS || device == WEIR_CURRENT_DEVICE || device == current)
        return result ? result : act();
    result = runtime.get_state(device, &flags, &active);
    if (!active || (result = runtime.set_device(device)) != PRELOAD_SUCCESS)
        return result;
    result = act();
    runtime.set_device(current);
    return result;
}

static int synchronize(int device)
{
    return find_runtime() ? on_device(device, runtime.synchronize) : PRELOAD_NOT_INITIALIZED;
}

static int synchronize_stream(void *stream)
{
    return find_runtime() ? runtime.synchronize_stream(handle_of(stream)) : PRELOAD_NOT_INITIALIZED;
}

static int free_a_scrap(void)
{
    return preload_free_a_scrap(runtime.allocate, runtime.free);
}

static int imitate_free(int device)
{
    return find_runtime() ? on_device(device, free_a_scrap) : PRELOAD_NOT_INITIALIZED;
}

/* hipDeviceReset is the only route. */
static uint64_t incarnation(int device)
{
    (void)device;
    return 0;
}

static uint64_t current_incarnation(void)
{
    return 0;
}

static bool is_capturing(void *stream)
{
    unsigned status = 0;
    if (!find_runtime())
        return false;
    bool had_error = runtime.peek_at_last_error() != PRELOAD_SUCCESS;
    int result = runtime.get_capture_status(handle_of(stream), &status);
    if (result == PRELOAD_SUCCESS)
        return status != 0;
    if (!had_error)
        runtime.get_last_error();
    return result == PRELOAD_CAPTURE_IMPLICIT;
}

static int exchange_capture_mode(unsigned *mode)
{
    return find_runtime() ? runtime.exchange_capture_mode(mode) : PRELOAD_NOT_INITIALIZED;
}

static void *memory_pool(int device, bool current)
{
    void *pool;
    return (current ? runtime.get_current_pool : runtime.get_default_pool)(&pool, device) == PRELOAD_SUCCESS ? pool
                                                                                                             : NULL;
}

/* Some releases write 32 bits, and programs give them room for no more. No size or id has all its upper bits set. */
static size_t attribute_bytes(unsigned name, const void *ptr)
{
    uint64_t answer = UINT64_MAX;
    if (find_runtime())
        runtime.get_attribute(&answer, name, ptr);
    return answer >> 32 == UINT32_MAX ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* HIP hides a stream from hipDeviceSynchronize before it waits for its work, which may use a block whose free did not
 * wait. weir's own wait is one that no other stream's capture forbids. */
static int destroy_stream(const preload_call *call)
{
    void *stream = (void *)call->words[0];
    if (preload_is_pooling() && !preload_is_default_stream(stream) && locate(stream).served && !is_capturing(stream))
        preload_weir()->stream_synchronize(stream);
    return preload_end_capture(call);
}

/* The grain decides which atomics work, holds for whole pages and outlasts a free. So managed blocks share no page, and
 * once one is coarse, none is handed out again. */
static int advise(const preload_call *call)
{
    weir_pointer_attributes attributes;
    if ((unsigned)call->words[2] == SET_COARSE_GRAIN &&
        preload_owns(&preload_hip, (const void *)call->words[0], &attributes))
        atomic_store(&has_coarse_blocks, true);
    return preload_advise(call);
}

static size_t managed_alignment(int device)
{
    (void)device;
    return atomic_load(&has_coarse_blocks) ? 0 : (size_t)getpagesize();
}

/* The last error can only be set by a call that fails in the same way. */
static int fail(int result)
{
    void *ptr;
    unsigned flags;
    if (!find_runtime())
        return result;
    if (result == PRELOAD_OUT_OF_MEMORY)
        runtime.allocate(&ptr, PTRDIFF_MAX);
    else
        runtime.get_host_flags(&flags, NULL);
    return result;
}

static void clear_error(void)
{
    if (find_runtime())
        runtime.get_last_error();
}

const preload_vendor preload_hip = {
    .backend = "hip",
    .libraries =
        (const char *const[]){"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so", NULL},
    .per_thread_suffix = "_spt",
    .functions = functions,
    .function_count = FUNCTION_COUNT,
    .locate = locate,
    .synchronize = synchronize,
    .synchronize_stream = synchronize_stream,
    .imitate_free = imitate_free,
    .incarnation = incarnation,
    .current_incarnation = current_incarnation,
    .is_capturing = is_capturing,
    .exchange_capture_mode = exchange_capture_mode,
    .memory_pool = memory_pool,
    .attribute_bytes = attribute_bytes,
    .managed_alignment = managed_alignment,
    .fail = fail,
    .clear_error = clear_error,
};
