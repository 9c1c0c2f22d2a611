#include "lib/backend/cuda_pages.h"

#include <stdatomic.h>

#include "lib/backend/cuda_context.h"
#include "lib/base/status.h"

/* Ranges and pages belong to no context, so giving them up needs none, and works after a reset. */
#define GIVE_UP(symbol, ...)                                                                                           \
    __extension__({                                                                                                    \
        weir_cuda_scope scope = {0};                                                                                   \
        weir_status relaxed = weir_cuda_relax(&scope);                                                                 \
        relaxed == WEIR_OK ? weir_cuda_leave(&scope, WEIR_CUDA(symbol, __VA_ARGS__)) : relaxed;                        \
    })

/* Once an unmapping has failed, addresses that the caller takes for vacant may not be. */
static atomic_bool has_strays;

/* Whether any page was mapped for only one of several devices. */
static atomic_bool has_private_pages;

static weir_status unmap(CUdeviceptr address, size_t bytes)
{
    weir_status status = GIVE_UP(cuMemUnmap, address, bytes);
    if (status != WEIR_OK)
        atomic_store(&has_strays, true);
    return status;
}

static void clear_strays(CUdeviceptr address, size_t bytes)
{
    if (bytes > 0 && atomic_load(&has_strays))
        unmap(address, bytes);
}

static CUmemLocation location_of(int device)
{
    return (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, weir_cuda_device_handle(device)};
}

/* A network card can reach a page only if that was asked for when it was made. */
static weir_status describe_page(int device, CUmemAllocationProp *properties)
{
    bool rdma;
    WEIR_TRY(weir_cuda_device_has(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, &rdma));
    *properties = (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                        .location = location_of(device),
                                        .allocFlags.gpuDirectRDMACapable = rdma};
    return WEIR_OK;
}

static weir_status check_support(int device)
{
    bool supported;
    size_t granularity = 0;
    CUmemAllocationProp properties;
    WEIR_TRY(weir_cuda_device_has(device, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, &supported));
    if (!supported)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "device %d has no virtual memory management; use another growth",
                         device);
    WEIR_TRY(describe_page(device, &properties));
    WEIR_TRY(WEIR_CUDA(cuMemGetAllocationGranularity, &granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    if (granularity == 0 || WEIR_DEVICE_PAGE % granularity != 0)
        return weir_fail(WEIR_ERR_UNSUPPORTED,
                         "device %d maps memory in units of %zu bytes, and weir's pages have %zu; use another growth",
                         device, granularity, (size_t)WEIR_DEVICE_PAGE);
    return WEIR_OK;
}

static weir_status range_reserve(int device, size_t bytes, void **base)
{
    weir_cuda_scope scope;
    CUdeviceptr address = 0;
    WEIR_TRY(check_support(device));
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    CUresult result = weir_cuda.cuMemAddressReserve(&address, bytes, WEIR_DEVICE_PAGE, 0, 0);
    *base = result == CUDA_SUCCESS ? (void *)(uintptr_t)address : NULL;
    return weir_cuda_leave(&scope, weir_cuda_refusal(result, "cuMemAddressReserve"));
}

static weir_status range_release(int device, void *base, size_t bytes)
{
    (void)device;
    clear_strays((uintptr_t)base, bytes);
    return GIVE_UP(cuMemAddressFree, (uintptr_t)base, bytes);
}

static weir_status page_create(int device, weir_page *page)
{
    weir_cuda_scope scope;
    CUmemAllocationProp properties;
    CUmemGenericAllocationHandle handle = 0;
    WEIR_TRY(describe_page(device, &properties));
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    CUresult result = weir_cuda.cuMemCreate(&handle, WEIR_DEVICE_PAGE, &properties, 0);
    *page = result == CUDA_SUCCESS ? handle : 0;
    return weir_cuda_leave(&scope, weir_cuda_refusal(result, "cuMemCreate"));
}

static weir_status page_destroy(int device, weir_page page)
{
    (void)device;
    return GIVE_UP(cuMemRelease, page);
}

/* The driver needs memory for its page tables. */
static weir_status mapping_status(CUresult result, const char *call)
{
    weir_status status = weir_cuda_status(result, call);
    return result == CUDA_ERROR_OUT_OF_MEMORY ? WEIR_ERR_NO_MEMORY : status;
}

static weir_status grant_access(int device, CUdeviceptr address, size_t bytes, bool peers)
{
    CUmemAccessDesc users[WEIR_MAX_DEVICES];
    size_t count = 0;
    for (int user = 0; user < weir_driver.device_count; user++) {
        if (peers || user == device)
            users[count++] = (CUmemAccessDesc){location_of(user), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    }
    if (count < (size_t)weir_driver.device_count)
        atomic_store(&has_private_pages, true);
    return mapping_status(weir_cuda.cuMemSetAccess(address, bytes, users, count), "cuMemSetAccess");
}

static weir_status pages_map(int device, void *address, const weir_page *pages, size_t count, bool peers)
{
    weir_cuda_scope scope;
    CUdeviceptr base = (uintptr_t)address;
    size_t mapped = 0;
    weir_status status = WEIR_OK;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    clear_strays(base, count * WEIR_DEVICE_PAGE);
    for (size_t index = 0; status == WEIR_OK && index < count; index++) {
        status = mapping_status(weir_cuda.cuMemMap(base + mapped, WEIR_DEVICE_PAGE, 0, pages[index], 0), "cuMemMap");
        mapped += status == WEIR_OK ? WEIR_DEVICE_PAGE : 0;
    }
    if (status == WEIR_OK && mapped > 0)
        status = grant_access(device, base, mapped, peers);
    if (status != WEIR_OK && mapped > 0 && weir_cuda.cuMemUnmap(base, mapped) != CUDA_SUCCESS)
        atomic_store(&has_strays, true);
    return weir_cuda_leave(&scope, status);
}

static weir_status pages_unmap(int device, void *address, size_t count)
{
    (void)device;
    return count > 0 ? unmap((uintptr_t)address, count * WEIR_DEVICE_PAGE) : WEIR_OK;
}

/* The driver's query fails for an address that is not in a mapped page. */
bool weir_cuda_is_out_of_reach(int device, const void *ptr)
{
    weir_cuda_scope scope = {0};
    unsigned long long access = 0;
    CUmemLocation user = location_of(device);
    if (!atomic_load(&has_private_pages) || weir_cuda_relax(&scope) != WEIR_OK)
        return false;
    CUresult result = weir_cuda.cuMemGetAccess(&access, &user, (uintptr_t)ptr);
    weir_cuda_leave(&scope, WEIR_OK);
    return result == CUDA_SUCCESS && access == 0;
}

void weir_cuda_add_page_operations(weir_backend *backend)
{
    backend->range_reserve = range_reserve;
    backend->range_release = range_release;
    backend->page_create = page_create;
    backend->page_destroy = page_destroy;
    backend->pages_map = pages_map;
    backend->pages_unmap = pages_unmap;
}
