/* cuda.c: the wrappers of the CUDA driver, and what the handlers need to ask of it. */
#define PRELOAD_VENDOR preload_cuda
#define PRELOAD_FUNCTIONS "preload/cuda_functions.def"
#include "lib/base/sanitizer.h"
#include "preload/symbols.h"
#include "preload/wrappers.h"

enum {
    CONCURRENT_MANAGED_ACCESS = 89 /* A CUdevice_attribute. */
};

/* A CUdevice is the device's number. */
static struct {
    int (*get_version)(int *);
    int (*get_context)(void **);
    int (*get_device)(int *);
    int (*get_id)(void *, unsigned long long *); /* NULL before CUDA 12. */
    int (*push)(void *);
    int (*pop)(void **);
    int (*synchronize)(void);
    int (*get_primary_state)(int, unsigned *, int *);
    int (*retain_primary)(void **, int);
    int (*release_primary)(int);
    int (*get_attribute)(int *, unsigned, int);
    int (*get_stream_context)(void *, void **);
    int (*get_capture_status)(void *, unsigned *);
    int (*synchronize_stream)(void *);
    int (*allocate)(void **, size_t);
    int (*free)(void *);
    int (*exchange_capture_mode)(unsigned *);
    int (*get_default_pool)(void **, int); /* These two are NULL before CUDA 11.2. */
    int (*get_current_pool)(void **, int);
} driver;

static const preload_need needs[] = {
    {"cuDriverGetVersion", &driver.get_version},
    {"cuCtxGetCurrent", &driver.get_context},
    {"cuCtxGetDevice", &driver.get_device},
    {"cuCtxPushCurrent_v2", &driver.push},
    {"cuCtxPopCurrent_v2", &driver.pop},
    {"cuCtxSynchronize", &driver.synchronize},
    {"cuDevicePrimaryCtxGetState", &driver.get_primary_state},
    {"cuDevicePrimaryCtxRetain", &driver.retain_primary},
    {"cuDevicePrimaryCtxRelease_v2", &driver.release_primary},
    {"cuDeviceGetAttribute", &driver.get_attribute},
    {"cuStreamGetCtx", &driver.get_stream_context},
    {"cuStreamIsCapturing", &driver.get_capture_status},
    {"cuStreamSynchronize", &driver.synchronize_stream},
    {"cuMemAlloc_v2", &driver.allocate},
    {"cuMemFree_v2", &driver.free},
    {"cuThreadExchangeStreamCaptureMode", &driver.exchange_capture_mode},
    {"cuDeviceGetDefaultMemPool", &driver.get_default_pool},
    {"cuDeviceGetMemPool", &driver.get_current_pool},
    {"cuCtxGetId", &driver.get_id},
};

static atomic_int version;                             /* 0 until it is asked for. */
static atomic_bool is_sanitized;                       /* Published by the version. */
static _Atomic(void *) primaries[PRELOAD_MAX_DEVICES]; /* A primary context keeps its handle for good. */
static atomic_int primary_count;                       /* No later entry is set. */

static bool find_driver(void)
{
    static atomic_bool found;
    return atomic_load(&found) || preload_find_needs(&preload_cuda, needs, PRELOAD_COUNT(needs), 3, &found);
}

static bool has_context_ids(void)
{
    int known = atomic_load(&version);
    if (known == 0 && driver.get_version(&known) == PRELOAD_SUCCESS) {
        atomic_store(&is_sanitized, weir_under_compute_sanitizer());
        atomic_store(&version, known);
    }
    return known >= 12000 && driver.get_id;
}

/* NULL unless someone has it open: retaining it would create it. */
static void *active_primary(int device)
{
    unsigned flags;
    int active = 0;
    if (device >= PRELOAD_MAX_DEVICES || driver.get_primary_state(device, &flags, &active) != PRELOAD_SUCCESS ||
        !active)
        return NULL;
    void *context = atomic_load(&primaries[device]);
    if (context || driver.retain_primary(&context, device) != PRELOAD_SUCCESS)
        return context;
    driver.release_primary(device);
    atomic_store(&primaries[device], context);
    for (int count = 0; count <= device && !atomic_compare_exchange_weak(&primary_count, &count, device + 1);)
        continue;
    return context;
}

static uint64_t incarnation(int device)
{
    unsigned long long id;
    void *context = atomic_load(&primaries[device]);
    if (!context || !has_context_ids())
        return 0;
    int result = is_sanitized && !active_primary(device) ? PRELOAD_CONTEXT_IS_DESTROYED : driver.get_id(context, &id);
    if (result == PRELOAD_SUCCESS)
        return PRELOAD_ENDED + 1 + id;
    return result == PRELOAD_CONTEXT_IS_DESTROYED ? PRELOAD_ENDED : 0;
}

static uint64_t current_incarnation(void)
{
    unsigned long long id;
    bool may_ask = find_driver() && has_context_ids() && !is_sanitized;
    return may_ask && driver.get_id(NULL, &id) == PRELOAD_SUCCESS ? PRELOAD_ENDED + 1 + id : 0;
}

static preload_place locate(void *stream)
{
    preload_place place = {.device = -1};
    void *context = NULL;
    if (!find_driver())
        return place;
    int result =
        preload_is_default_stream(stream) ? driver.get_context(&context) : driver.get_stream_context(stream, &context);
    if (result != PRELOAD_SUCCESS || !context)
        return place;
    for (int device = 0, count = atomic_load(&primary_count); device < count; device++) {
        /* After a reset the handle is the same, but of no use until the program opens the context again. */
        if (atomic_load(&primaries[device]) == context)
            return (has_context_ids() ? incarnation(device) > PRELOAD_ENDED : active_primary(device) != NULL)
                       ? (preload_place){device, true}
                       : place;
    }
    if (driver.push(context) != PRELOAD_SUCCESS)
        return place;
    if (driver.get_device(&place.device) != PRELOAD_SUCCESS)
        place.device = -1;
    driver.pop(&context);
    place.served = place.device >= 0 && active_primary(place.device) == context;
    return place;
}

/* A device that nobody has open has no work. */
static int in_primary(int device, int (*act)(void))
{
    void *current = NULL;
    if (device == WEIR_CURRENT_DEVICE)
        return act();
    int result = driver.get_context(&current);
    if (result != PRELOAD_SUCCESS)
        return result;
    if (current && current == atomic_load(&primaries[device]))
        return act();
    void *context = active_primary(device);
    if (!context || (result = driver.push(context)) != PRELOAD_SUCCESS)
        return result;
    result = act();
    driver.pop(&context);
    return result;
}

static int synchronize(int device)
{
    return find_driver() ? in_primary(device, driver.synchronize) : PRELOAD_NOT_INITIALIZED;
}

static int free_a_scrap(void)
{
    return preload_free_a_scrap(driver.allocate, driver.free);
}

static int imitate_free(int device)
{
    return find_driver() ? in_primary(device, free_a_scrap) : PRELOAD_NOT_INITIALIZED;
}

static int synchronize_stream(void *stream)
{
    return find_driver() ? driver.synchronize_stream(stream) : PRELOAD_NOT_INITIALIZED;
}

static bool is_capturing(void *stream)
{
    unsigned status = 0;
    int result = find_driver() ? driver.get_capture_status(stream, &status) : PRELOAD_NOT_INITIALIZED;
    return result == PRELOAD_SUCCESS ? status != 0 : result == PRELOAD_CAPTURE_IMPLICIT;
}

static int exchange_capture_mode(unsigned *mode)
{
    return find_driver() ? driver.exchange_capture_mode(mode) : PRELOAD_NOT_INITIALIZED;
}

static void *memory_pool(int device, bool current)
{
    void *pool;
    int (*get)(void **, int) = current ? driver.get_current_pool : driver.get_default_pool;
    return get && get(&pool, device) == PRELOAD_SUCCESS ? pool : NULL;
}

static size_t attribute_bytes(unsigned name, const void *ptr)
{
    (void)name;
    (void)ptr;
    return sizeof(uint64_t);
}

/* Without concurrent access, the stream that a block is attached to decides when the host may touch its pages. */
static size_t managed_alignment(int device)
{
    int concurrent = 0;
    driver.get_attribute(&concurrent, CONCURRENT_MANAGED_ACCESS, device);
    return concurrent ? PRELOAD_TEXTURE_ALIGNMENT : 0;
}

/* The last error is kept by the runtime, above the preload. */
static int fail(int result)
{
    return result;
}

static void clear_error(void)
{
}

const preload_vendor preload_cuda = {
    .backend = "cuda",
    .libraries = (const char *const[]){"libcuda.so.1", NULL},
    .per_thread_suffix = "_ptsz",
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
