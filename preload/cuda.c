/* cuda.c: the wrappers of the CUDA driver, and what the handlers need to ask of it. */
#include <pthread.h>

#define PRELOAD_VENDOR preload_cuda
#define PRELOAD_FUNCTIONS "preload/cuda_functions.def"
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
} driver;

static atomic_bool driver_found;
static _Atomic(void *) primaries[PRELOAD_MAX_DEVICES]; /* A primary context keeps its handle for good. */
static atomic_int primary_count;                       /* No later entry is set. */

/* The lookups take the loader's lock, so they come before the mutex: a library's constructor may be waiting for it. */
static bool find_driver(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (atomic_load(&driver_found))
        return true;
    __typeof__(driver) found = {0};
    const struct {
        const char *symbol;
        void *function;
    } needed[] = {
        {"cuDriverGetVersion", &found.get_version},
        {"cuCtxGetCurrent", &found.get_context},
        {"cuCtxGetDevice", &found.get_device},
        {"cuCtxPushCurrent_v2", &found.push},
        {"cuCtxPopCurrent_v2", &found.pop},
        {"cuCtxSynchronize", &found.synchronize},
        {"cuDevicePrimaryCtxGetState", &found.get_primary_state},
        {"cuDevicePrimaryCtxRetain", &found.retain_primary},
        {"cuDevicePrimaryCtxRelease_v2", &found.release_primary},
        {"cuDeviceGetAttribute", &found.get_attribute},
        {"cuStreamGetCtx", &found.get_stream_context},
        {"cuStreamIsCapturing", &found.get_capture_status},
        {"cuStreamSynchronize", &found.synchronize_stream},
        {"cuMemAlloc_v2", &found.allocate},
        {"cuMemFree_v2", &found.free},
    };
    for (size_t index = 0; index < PRELOAD_COUNT(needed); index++) {
        if (!preload_find_symbol(&preload_cuda, needed[index].symbol, needed[index].function))
            return false;
    }
    int version = 0;
    if (found.get_version(&version) == PRELOAD_SUCCESS && version >= 12000)
        preload_find_symbol(&preload_cuda, "cuCtxGetId", &found.get_id);
    pthread_mutex_lock(&mutex);
    if (!atomic_load(&driver_found))
        driver = found;
    atomic_store(&driver_found, true);
    pthread_mutex_unlock(&mutex);
    return true;
}

/* NULL unless someone has it open: retaining it would create it. */
static void *active_primary(int device)
{
    unsigned flags;
    int active = 0;
    if (!find_driver() || device >= PRELOAD_MAX_DEVICES ||
        driver.get_primary_state(device, &flags, &active) != PRELOAD_SUCCESS || !active)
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

static preload_place locate(void *stream)
{
    preload_place place = {.device = -1};
    void *context = NULL;
    bool is_default = (uintptr_t)stream <= (uintptr_t)WEIR_STREAM_PER_THREAD;
    if (!find_driver() || (is_default ? driver.get_context(&context) : driver.get_stream_context(stream, &context)) ||
        !context)
        return place;
    for (int device = 0, count = atomic_load(&primary_count); device < count; device++) {
        /* After a reset the handle is the same, but of no use until the program opens the context again. */
        unsigned long long id;
        if (atomic_load(&primaries[device]) == context)
            return (driver.get_id ? driver.get_id(context, &id) == PRELOAD_SUCCESS : active_primary(device) != NULL)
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
    int result = find_driver() ? driver.get_context(&current) : PRELOAD_NOT_INITIALIZED;
    if (result != PRELOAD_SUCCESS)
        return result;
    if (device == WEIR_CURRENT_DEVICE || (current && current == atomic_load(&primaries[device])))
        return act();
    void *context = active_primary(device);
    if (!context || (result = driver.push(context)) != PRELOAD_SUCCESS)
        return result;
    result = act();
    driver.pop(&context);
    return result;
}

static int synchronize_here(void)
{
    return driver.synchronize();
}

static int synchronize(int device)
{
    return in_primary(device, synchronize_here);
}

static int free_a_scrap(void)
{
    void *scrap;
    int result = driver.allocate(&scrap, 1);
    if (result == PRELOAD_OUT_OF_MEMORY)
        return PRELOAD_SUCCESS;
    return result == PRELOAD_SUCCESS ? driver.free(scrap) : result;
}

static int imitate_free(int device)
{
    return in_primary(device, free_a_scrap);
}

static int synchronize_stream(void *stream)
{
    return find_driver() ? driver.synchronize_stream(stream) : PRELOAD_NOT_INITIALIZED;
}

static uint64_t incarnation(int device)
{
    unsigned long long id;
    void *context = atomic_load(&primaries[device]);
    return context && driver.get_id && driver.get_id(context, &id) == PRELOAD_SUCCESS ? id + 1 : 0;
}

static bool is_capturing(void *stream)
{
    unsigned status = 0;
    return find_driver() && driver.get_capture_status(stream, &status) == PRELOAD_SUCCESS && status != 0;
}

static bool shares_managed_memory(int device)
{
    int shares = 0;
    return driver.get_attribute(&shares, CONCURRENT_MANAGED_ACCESS, device) == PRELOAD_SUCCESS && shares;
}

/* The runtime above keeps the last error. */
static int conclude(int result)
{
    return result;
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
    .is_capturing = is_capturing,
    .shares_managed_memory = shares_managed_memory,
    .conclude = conclude,
};
