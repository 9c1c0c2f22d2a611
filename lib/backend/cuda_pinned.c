/* Invariant: pages are unmapped only once the driver has let go of them. It would otherwise take whatever the system
 * next puts at that address for pinned memory, and copy to the old pages. */
#include "lib/backend/cuda_pinned.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/backend/cuda_context.h"
#include "lib/backend/host_room.h"
#include "lib/backend/library.h"
#include "lib/backend/numa.h"
#include "lib/backend/prefault.h"
#include "lib/base/metadata.h"
#include "lib/base/status.h"

#define HUGE_PAGE (2 * WEIR_MIB)

typedef struct registration {
    char *base;
    size_t bytes;
    int device;
    struct registration *next;
} registration;

static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
static registration *registrations;
static bool allowed;

/* An unmodified program may rely on what only the driver's own pinned memory does: a child of fork shares it, and
 * cuMemHostUnregister leaves it alone. */
void weir_cuda_prepare_pinned(void)
{
    allowed = !weir_library_is_preloaded();
}

static bool has(int device, CUdevice_attribute attribute, bool wanted)
{
    bool answer;
    return weir_cuda_device_has(device, attribute, &answer) == WEIR_OK && answer == wanted;
}

/* Every device must see the host's address. One that shares the host's page tables would not lock the pages. */
static bool can_register(void)
{
    for (int device = 0; device < weir_driver.device_count; device++) {
        if (!has(device, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, true) ||
            !has(device, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, true) ||
            !has(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, false))
            return false;
    }
    return true;
}

/* What does not fill a huge page at the end gets small pages, so nothing is wasted. A child of fork gets none of it:
 * otherwise the parent's next write could move to a copy that the device does not see. */
static char *map_huge_pages(size_t bytes)
{
    size_t length = weir_round_up(bytes, (size_t)getpagesize());
    char *padded =
        mmap(NULL, length + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (padded == MAP_FAILED)
        return NULL;
    size_t lead = weir_round_up((uintptr_t)padded, HUGE_PAGE) - (uintptr_t)padded;
    char *base = padded + lead;
    if (lead > 0)
        munmap(padded, lead);
    munmap(base + length, HUGE_PAGE - lead);
    if (madvise(base, length, MADV_HUGEPAGE) == 0 && madvise(base, length, MADV_DONTFORK) == 0)
        return base;
    munmap(base, length);
    return NULL;
}

static void enlist(registration *entry)
{
    pthread_mutex_lock(&listing);
    entry->next = registrations;
    registrations = entry;
    pthread_mutex_unlock(&listing);
}

static registration *delist(const void *base)
{
    pthread_mutex_lock(&listing);
    registration **link = &registrations;
    while (*link && (*link)->base != base)
        link = &(*link)->next;
    registration *entry = *link;
    if (entry)
        *link = entry->next;
    pthread_mutex_unlock(&listing);
    return entry;
}

static void unmap(registration *entry)
{
    if (entry->base)
        munmap(entry->base, entry->bytes);
    free(entry);
}

/* Registering takes the pages, as it locks them. */
static bool register_pages(char *base, size_t bytes, unsigned flags)
{
    weir_prefault help;
    weir_prefault_begin(&help, base, bytes);
    CUresult result = weir_cuda.cuMemHostRegister_v2(base, bytes, flags);
    weir_prefault_end(&help);
    return result == CUDA_SUCCESS;
}

/* NULL after any refusal. */
static void *register_huge_pages(const weir_allocation *allocation)
{
    unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | (allocation->mapped ? CU_MEMHOSTREGISTER_DEVICEMAP : 0U);
    registration *entry = can_register() ? weir_metadata_allocate(sizeof *entry) : NULL;
    if (!entry)
        return NULL;
    char *base = map_huge_pages(allocation->bytes);
    *entry = (registration){.base = base, .bytes = allocation->bytes, .device = allocation->device};
    if (!base || !register_pages(base, allocation->bytes, flags)) {
        unmap(entry);
        return NULL;
    }
    enlist(entry);
    return base;
}

static weir_status allocate_plainly(weir_allocation *allocation)
{
    void *base = NULL;
    unsigned flags = CU_MEMHOSTALLOC_PORTABLE | (allocation->mapped ? CU_MEMHOSTALLOC_DEVICEMAP : 0U) |
                     (allocation->write_combined ? CU_MEMHOSTALLOC_WRITECOMBINED : 0U);
    CUresult result = weir_cuda.cuMemHostAlloc(&base, allocation->bytes, flags);
    allocation->base = result == CUDA_SUCCESS ? base : NULL;
    return weir_cuda_refusal(result, "cuMemHostAlloc");
}

/* Either way the pages are taken as the calling thread's NUMA policy says. */
weir_status weir_cuda_allocate_pinned(weir_allocation *allocation)
{
    char bus_id[32] = "";
    bool huge = allowed && allocation->huge_pages && !allocation->write_combined && allocation->bytes >= HUGE_PAGE;
    allocation->base = NULL;
    if (allocation->bytes >= HUGE_PAGE && allocation->bytes > weir_min(weir_host_room(), PTRDIFF_MAX))
        return WEIR_OK;
    CUresult result =
        weir_cuda.cuDeviceGetPCIBusId(bus_id, (int)sizeof bus_id, weir_cuda_device_handle(allocation->device));
    bool steered = result == CUDA_SUCCESS && weir_numa_prefer(bus_id);
    if (huge)
        allocation->base = register_huge_pages(allocation);
    weir_status status = allocation->base ? WEIR_OK : allocate_plainly(allocation);
    if (steered)
        weir_numa_restore();
    return status;
}

/* Both calls wait for queued work. */
weir_status weir_cuda_release_pinned(const weir_allocation *allocation)
{
    registration *entry = delist(allocation->base);
    if (!entry)
        return WEIR_CUDA(cuMemFreeHost, allocation->base);
    CUresult result = weir_cuda.cuMemHostUnregister(entry->base);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED) {
        enlist(entry);
        return weir_cuda_status(result, "cuMemHostUnregister");
    }
    unmap(entry);
    return WEIR_OK;
}

void weir_cuda_drop_unregistered(int device)
{
    pthread_mutex_lock(&listing);
    for (registration **link = &registrations; *link;) {
        registration *entry = *link;
        weir_allocation known;
        if (entry->device == device && weir_driver.query_pointer(entry->base, &known) == WEIR_OK &&
            known.kind == WEIR_HOST) {
            *link = entry->next;
            unmap(entry);
        } else {
            link = &entry->next;
        }
    }
    pthread_mutex_unlock(&listing);
}
