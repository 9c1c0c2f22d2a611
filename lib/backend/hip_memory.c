/* hip_memory.c: the operations of the HIP backend that take, describe and advise memory. */
#include <pthread.h>

#include "lib/backend/branch.h"
#include "lib/backend/hip_canary.h"
#include "lib/backend/hip_operations.h"
#include "lib/base/status.h"
#include "lib/base/thread.h"

/* Any flag at all makes HIP's default non-coherent, so coherence is asked for by name.
 * The runtime itself takes the memory from the NUMA node nearest the current device. */
static unsigned pinned_flags(const weir_allocation *allocation)
{
    return hipHostMallocPortable | (allocation->coarse ? (unsigned)hipHostMallocNonCoherent : hipHostMallocCoherent) |
           (allocation->mapped ? hipHostMallocMapped : 0U) |
           (allocation->write_combined ? hipHostMallocWriteCombined : 0U);
}

static weir_status free_here(const weir_allocation *allocation)
{
    return allocation->kind == WEIR_PINNED ? WEIR_HIP(hipHostFree, allocation->base)
                                           : WEIR_HIP(hipFree, allocation->base);
}

static weir_status allocate_here(weir_allocation *allocation)
{
    static const char *const calls[] = {
        [WEIR_DEVICE] = "hipMalloc", [WEIR_MANAGED] = "hipMallocManaged", [WEIR_PINNED] = "hipHostMalloc"};
    void *base = NULL;
    hipError_t result;
    if (allocation->kind == WEIR_PINNED)
        result = WEIR_HIP_RESULT(hipHostMalloc, &base, allocation->bytes, pinned_flags(allocation));
    else if (allocation->kind == WEIR_MANAGED)
        result = WEIR_HIP_RESULT(hipMallocManaged, &base, allocation->bytes, hipMemAttachGlobal);
    else
        result = WEIR_HIP_RESULT(hipMalloc, &base, allocation->bytes);
    allocation->base = result == hipSuccess ? base : NULL;
    if (!allocation->base)
        return result == hipErrorOutOfMemory ? WEIR_OK : weir_hip_status(result, calls[allocation->kind]);
    if (allocation->kind != WEIR_MANAGED || !allocation->coarse)
        return WEIR_OK;
    result = WEIR_HIP_RESULT(hipMemAdvise, base, allocation->bytes, hipMemAdviseSetCoarseGrain, allocation->device);
    if (result != hipSuccess) {
        free_here(allocation);
        allocation->base = NULL;
    }
    return weir_hip_status(result, "hipMemAdvise");
}

static weir_status allocate(weir_allocation *allocation)
{
    weir_hip_scope scope;
    WEIR_TRY(weir_hip_enter(allocation->device, &scope));
    return weir_hip_leave(&scope, allocate_here(allocation));
}

/* Which devices a free waits for depends on the version. weir relies on none: a segment goes back once it is idle. */
static weir_status release(const weir_allocation *allocation)
{
    weir_hip_scope scope;
    WEIR_TRY(weir_hip_enter(allocation->device, &scope));
    return weir_hip_leave(&scope, free_here(allocation));
}

typedef struct {
    const void *ptr;
    weir_allocation *answer;
    hipError_t result;
} query;

static void *ask(void *argument)
{
    query *question = argument;
    weir_allocation *answer = question->answer;
    hipPointerAttribute_t found = {0};
    bool is_5 = weir_hip.version < WEIR_HIP_VERSION(6, 0);
    hipError_t result = WEIR_HIP_RESULT(hipPointerGetAttributes, &found, question->ptr);
    bool pageable =
        is_5 ? result == hipErrorInvalidValue : result == hipSuccess && found.type == WEIR_HIP_6_MEMORY_UNREGISTERED;
    question->result = pageable ? hipSuccess : result;
    *answer = (weir_allocation){.kind = WEIR_HOST, .device = WEIR_NO_DEVICE};
    if (pageable || result != hipSuccess)
        return NULL;

    /* The first versions of ROCm 5 have no type for managed memory, and call it host memory. */
    bool on_host = found.type == (is_5 ? WEIR_HIP_5_MEMORY_HOST : WEIR_HIP_6_MEMORY_HOST);
    answer->kind = found.isManaged ? WEIR_MANAGED : on_host ? WEIR_PINNED : WEIR_DEVICE;
    answer->device = found.device;
    /* For memory that was registered rather than allocated, the range is not the host's. */
    void *base = NULL;
    size_t bytes = 0;
    result = WEIR_HIP_RESULT(hipMemGetAddressRange, &base, &bytes, (void *)question->ptr);
    if (result == hipSuccess && base && (uintptr_t)question->ptr - (uintptr_t)base < bytes) {
        answer->base = base;
        answer->bytes = bytes;
    }
    return NULL;
}

/* Before ROCm 7, only a thread of its own keeps the query from wiping out an error that the program has yet to read. */
static weir_status query_pointer(const void *ptr, weir_allocation *allocation)
{
    query question = {ptr, allocation, hipSuccess};
    hipError_t pending = weir_hip.version < WEIR_HIP_VERSION(7, 0) ? weir_hip.hipPeekAtLastError() : hipSuccess;
    pthread_t helper;
    if (pending != hipSuccess && pending != hipErrorNotReady && weir_thread_start(&helper, ask, &question) == 0)
        pthread_join(helper, NULL);
    else
        ask(&question);
    return weir_hip_status(question.result, "hipPointerGetAttributes");
}

static weir_status device_pointer(int device, void *pinned, void **device_ptr)
{
    return WEIR_HIP_ON(device, hipHostGetDevicePointer, device_ptr, pinned, 0);
}

static int location_number(int location)
{
    return location == WEIR_CPU ? hipCpuDeviceId : location;
}

static weir_status queue_prefetch(int device, const void *ptr, size_t bytes, int location, void *stream)
{
    return WEIR_HIP_ON(device, hipMemPrefetchAsync, ptr, bytes, location_number(location), weir_hip_stream(stream));
}

/* To this call, the default stream is the target's and not the current device's. */
static weir_status prefetch(int device, const void *ptr, size_t bytes, int location, void *stream)
{
    weir_branch trunk = {device, stream};
    weir_branch side = {location, stream};
    if (stream != WEIR_STREAM_LEGACY || location == WEIR_CPU || location == device)
        return queue_prefetch(device, ptr, bytes, location, stream);
    WEIR_TRY(weir_branch_follow(side, trunk));
    return weir_branch_join(trunk, side, queue_prefetch(location, ptr, bytes, location, stream));
}

static weir_status advise(int device, const void *ptr, size_t bytes, weir_advice advice, int location)
{
    static const hipMemoryAdvise codes[] = {
        [WEIR_ADVISE_READ_MOSTLY] = hipMemAdviseSetReadMostly,
        [WEIR_ADVISE_NOT_READ_MOSTLY] = hipMemAdviseUnsetReadMostly,
        [WEIR_ADVISE_PREFERRED_LOCATION] = hipMemAdviseSetPreferredLocation,
        [WEIR_ADVISE_NO_PREFERRED_LOCATION] = hipMemAdviseUnsetPreferredLocation,
        [WEIR_ADVISE_ACCESSED_BY] = hipMemAdviseSetAccessedBy,
        [WEIR_ADVISE_NOT_ACCESSED_BY] = hipMemAdviseUnsetAccessedBy,
    };
    return WEIR_HIP_ON(device, hipMemAdvise, ptr, bytes, codes[advice], location_number(location));
}

void weir_hip_add_memory_operations(weir_backend *backend)
{
    backend->allocate = allocate;
    backend->release = release;
    backend->query_pointer = query_pointer;
    backend->device_pointer = device_pointer;
    backend->prefetch = prefetch;
    backend->advise = advise;
}
