/* host.c: the backend for machines with no GPU. Every kind is ordinary memory, and queued work is always done.
 *
 * Any value is a valid stream. One that was not made here belongs to device 0. Only device memory counts against
 * emulate.capacity, in whole pages as on a GPU. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/backend/table.h"
#include "lib/base/lock.h"
#include "lib/base/pages.h"
#include "lib/base/status.h"

/* A stream made here has these top bits, then a serial number, then its device. */
#define MADE_STREAM (UINT64_C(0xE5) << 56)

static _Thread_local int current;
static int device_count;
static size_t capacity;
static atomic_size_t used[WEIR_MAX_DEVICES];

static void close_backend(void)
{
}

static int ready_device(void)
{
    return current < device_count ? current : 0;
}

static weir_status current_device(int *device)
{
    *device = ready_device();
    return WEIR_OK;
}

static weir_status set_device(int device)
{
    current = device;
    return WEIR_OK;
}

static weir_status device_describe(int device, weir_device_attributes *attributes)
{
    (void)device;
    snprintf(attributes->name, sizeof attributes->name, "emulated device in host memory");
    attributes->total_bytes = capacity;
    return WEIR_OK;
}

static weir_status device_free_bytes(int device, size_t *bytes)
{
    *bytes = capacity - atomic_load(&used[device]);
    return WEIR_OK;
}

static weir_status device_is_active(int device, bool *active)
{
    (void)device;
    *active = true;
    return WEIR_OK;
}

static weir_status device_synchronize(int device)
{
    (void)device;
    return WEIR_OK;
}

static weir_status enable_peer(int device, int owner, bool *possible)
{
    (void)device, (void)owner;
    *possible = true;
    return WEIR_OK;
}

static size_t charge_of(const weir_allocation *allocation)
{
    size_t bytes = allocation->kind == WEIR_DEVICE ? allocation->bytes : 0;
    return bytes > WEIR_DEVICE_PAGE / 2 ? weir_round_up(bytes, WEIR_DEVICE_PAGE) : bytes;
}

static bool charge(int device, size_t bytes)
{
    size_t before = atomic_load(&used[device]);
    do {
        if (bytes > capacity - before)
            return false;
    } while (!atomic_compare_exchange_weak(&used[device], &before, before + bytes));
    return true;
}

static weir_status allocate(weir_allocation *allocation)
{
    allocation->base = NULL;
    if (!charge(allocation->device, charge_of(allocation)))
        return WEIR_OK;
    allocation->base = weir_pages_map(allocation->bytes);
    if (!allocation->base)
        atomic_fetch_sub(&used[allocation->device], charge_of(allocation));
    return WEIR_OK;
}

static weir_status release(const weir_allocation *allocation)
{
    weir_pages_unmap(allocation->base, allocation->bytes);
    atomic_fetch_sub(&used[allocation->device], charge_of(allocation));
    return WEIR_OK;
}

/* Addresses that fault when they are touched. A NULL `address` takes new ones. */
static char *map_nothing(void *address, size_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    void *base = mmap(address, bytes, PROT_NONE, flags, -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

static weir_status range_reserve(int device, size_t bytes, void **base)
{
    (void)device;
    char *padded = map_nothing(NULL, bytes + WEIR_DEVICE_PAGE);
    size_t front = -(uintptr_t)padded % WEIR_DEVICE_PAGE;
    *base = padded ? padded + front : NULL;
    if (front > 0)
        munmap(padded, front);
    if (padded)
        munmap(padded + front + bytes, WEIR_DEVICE_PAGE - front);
    return WEIR_OK;
}

static weir_status range_release(int device, void *base, size_t bytes)
{
    (void)device;
    munmap(base, bytes);
    return WEIR_OK;
}

/* Only idle pages move, so a page need not keep its contents, and is no more than a charge. */
static weir_status page_create(int device, weir_page *page)
{
    *page = charge(device, WEIR_DEVICE_PAGE);
    return WEIR_OK;
}

static weir_status page_destroy(int device, weir_page page)
{
    (void)page;
    atomic_fetch_sub(&used[device], WEIR_DEVICE_PAGE);
    return WEIR_OK;
}

static weir_status pages_map(int device, void *address, const weir_page *pages, size_t count, bool peers)
{
    (void)device, (void)pages, (void)peers;
    if (mprotect(address, count * WEIR_DEVICE_PAGE, PROT_READ | PROT_WRITE) != 0)
        return weir_fail(WEIR_ERR_NO_MEMORY, "the system refuses to map %zu more pages", count);
    return WEIR_OK;
}

static weir_status pages_unmap(int device, void *address, size_t count)
{
    (void)device;
    if (!map_nothing(address, count * WEIR_DEVICE_PAGE))
        return weir_fail(WEIR_ERR_BACKEND, "the system refuses to unmap pages; raise vm.max_map_count");
    return WEIR_OK;
}

static weir_status query_pointer(const void *ptr, weir_allocation *allocation)
{
    (void)ptr;
    *allocation = (weir_allocation){.kind = WEIR_HOST, .device = WEIR_NO_DEVICE};
    return WEIR_OK;
}

static weir_status stream_inspect(int device, void *stream, weir_stream_state *state)
{
    /* Each device has per-thread streams of its own. */
    uint64_t device_bits = (uint64_t)(device + 1) << 56;
    *state = (weir_stream_state){.id = (uintptr_t)stream ^ device_bits};
    return WEIR_OK;
}

static uint64_t stream_key(void *stream, bool binds)
{
    (void)binds;
    return (uintptr_t)stream + 1;
}

static weir_status stream_device(void *stream, int *device)
{
    bool made_here = (uintptr_t)stream >> 56 == MADE_STREAM >> 56;
    *device = made_here ? (int)((uintptr_t)stream % WEIR_MAX_DEVICES) % device_count : 0;
    return WEIR_OK;
}

static weir_status stream_create(int device, bool blocking, void **stream)
{
    static atomic_uintptr_t serial;
    (void)blocking;
    *stream = (void *)(MADE_STREAM | (++serial * WEIR_MAX_DEVICES + (uintptr_t)device));
    return WEIR_OK;
}

static weir_status device_pointer(int device, void *pinned, void **device_ptr)
{
    (void)device;
    *device_ptr = pinned;
    return WEIR_OK;
}

static weir_status copy(int device, void *to, const void *from, size_t bytes, void *stream)
{
    (void)device, (void)stream;
    memcpy(to, from, bytes);
    return WEIR_OK;
}

static weir_status fill(int device, void *ptr, unsigned char value, size_t bytes, void *stream)
{
    (void)device, (void)stream;
    memset(ptr, value, bytes);
    return WEIR_OK;
}

static weir_status prefetch(int device, const void *ptr, size_t bytes, int location, void *stream)
{
    (void)device, (void)ptr, (void)bytes, (void)location, (void)stream;
    return WEIR_OK;
}

static weir_status advise(int device, const void *ptr, size_t bytes, weir_advice advice, int location)
{
    (void)device, (void)ptr, (void)bytes, (void)advice, (void)location;
    return WEIR_OK;
}

static weir_status order_nothing(int device, void *first, void *second)
{
    (void)device, (void)first, (void)second;
    return WEIR_OK;
}

static weir_status event_create(int device, void **event)
{
    *event = &used[device]; /* Any handle but NULL will do. */
    return WEIR_OK;
}

static void event_destroy(int device, void *event)
{
    (void)device, (void)event;
}

static weir_status report_done(int device, void *handle, bool *done)
{
    (void)device, (void)handle;
    *done = true;
    return WEIR_OK;
}

static weir_status finish_nothing(int device, void *handle)
{
    (void)device, (void)handle;
    return WEIR_OK;
}

void weir_host_open(weir_backend *backend, const weir_config *config)
{
    device_count = (int)config->emulate_devices;
    capacity = config->emulate_capacity;
    *backend = (weir_backend){
        .name = "host",
        .device_memtype = WEIR_MEMTYPE_HOST,
        .device_count = device_count,
        .has_stream_ids = true,
        .has_device_events = true,
        .close = close_backend,
        .current_device = current_device,
        .set_device = set_device,
        .ready_device = ready_device,
        .device_describe = device_describe,
        .device_free_bytes = device_free_bytes,
        .device_is_active = device_is_active,
        .device_synchronize = device_synchronize,
        .enable_peer = enable_peer,
        .allocate = allocate,
        .release = release,
        .release_at_once = release,
        .range_reserve = range_reserve,
        .range_release = range_release,
        .page_create = page_create,
        .page_destroy = page_destroy,
        .pages_map = pages_map,
        .pages_unmap = pages_unmap,
        .query_pointer = query_pointer,
        .device_pointer = device_pointer,
        .copy = copy,
        .fill = fill,
        .prefetch = prefetch,
        .advise = advise,
        .stream_create = stream_create,
        .stream_destroy = finish_nothing,
        .stream_query = report_done,
        .stream_synchronize = finish_nothing,
        .stream_inspect = stream_inspect,
        .stream_key = stream_key,
        .stream_device = stream_device,
        .stream_wait = order_nothing,
        .event_create = event_create,
        .event_destroy = event_destroy,
        .event_record = order_nothing,
        .event_query = report_done,
        .event_synchronize = finish_nothing,
    };
}
