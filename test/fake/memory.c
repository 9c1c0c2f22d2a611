/* memory.c: the stand-in's allocations. Device addresses are reused as early as possible, and fault on the host. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test/fake/model.h"

static model_allocation *allocations; /* Sorted by address. */
static uint64_t last_id;
static uintptr_t device_space;
static size_t device_space_bytes = (size_t)128 << 30;
static size_t used[MODEL_MAX_DEVICES];

void *model_map_anonymous(size_t bytes, int protection)
{
    void *base = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

static uintptr_t aligned(uintptr_t address)
{
    if (fake_gpu.packs_allocations)
        return ((address + 255) & ~(uintptr_t)255) | 256;
    return (address + MODEL_PAGE - 1) & ~(MODEL_PAGE - 1);
}

static uintptr_t find_device_address(size_t bytes)
{
    while (!device_space && device_space_bytes > 0) { /* valgrind has fewer addresses. */
        device_space = (uintptr_t)model_map_anonymous(device_space_bytes, PROT_NONE);
        device_space_bytes /= device_space ? 1 : 2;
    }
    uintptr_t address = aligned(device_space);
    for (const model_allocation *other = allocations; other && address + bytes > other->base; other = other->next) {
        if (other->kind == MODEL_DEVICE)
            address = aligned(other->base + other->bytes);
    }
    return device_space && address + bytes <= device_space + device_space_bytes ? address : 0;
}

static size_t charge_of(model_memory_kind kind, size_t bytes)
{
    return kind == MODEL_PINNED ? 0 : bytes;
}

bool model_charge(int device, size_t bytes)
{
    bool fits = bytes <= fake_gpu.capacity - used[device];
    used[device] += fits ? bytes : 0;
    return fits;
}

void model_refund(int device, size_t bytes)
{
    used[device] -= bytes;
}

uint64_t model_new_allocation_id(void)
{
    return ++last_id;
}

static model_allocation *enlist(int device, model_memory_kind kind, uintptr_t base, char *data, size_t bytes)
{
    model_allocation *allocation = model_new(sizeof *allocation);
    *allocation = (model_allocation){.base = base,
                                     .bytes = bytes,
                                     .data = data,
                                     .kind = kind,
                                     .device = device,
                                     .hints = {0, 0, -2, -2, -2},
                                     .id = model_new_allocation_id()};
    model_allocation **link = &allocations;
    while (*link && (*link)->base < allocation->base)
        link = &(*link)->next;
    allocation->next = *link;
    *link = allocation;
    return allocation;
}

model_allocation *model_allocate(int device, model_memory_kind kind, size_t bytes)
{
    if (!model_charge(device, charge_of(kind, bytes)))
        return NULL;
    uintptr_t address = kind == MODEL_DEVICE ? find_device_address(bytes) : 1;
    char *data = address ? model_map_anonymous(bytes, PROT_READ | PROT_WRITE) : NULL;
    if (!data) {
        model_refund(device, charge_of(kind, bytes));
        return NULL;
    }
    return enlist(device, kind, kind == MODEL_DEVICE ? address : (uintptr_t)data, data, bytes);
}

model_allocation *model_register(int device, char *data, size_t bytes)
{
    model_allocation *allocation = enlist(device, MODEL_PINNED, (uintptr_t)data, data, bytes);
    allocation->is_registered = true;
    return allocation;
}

model_allocation *model_allocation_at(uintptr_t address)
{
    if (model_range_at(address))
        return model_mapping_at(address);
    model_allocation *allocation = allocations;
    while (allocation && address - allocation->base >= allocation->bytes)
        allocation = allocation->next;
    return allocation;
}

void model_free(model_allocation *allocation)
{
    model_allocation **link = &allocations;
    while (*link != allocation)
        link = &(*link)->next;
    *link = allocation->next;
    if (allocation->exported.mark)
        close(allocation->exported.file);
    if (!allocation->exported.mark || !fake_gpu.peer_keeps_exports)
        model_refund(allocation->device, charge_of(allocation->kind, allocation->bytes));
    if (!allocation->is_registered)
        munmap(allocation->data, allocation->bytes);
    else if (msync(allocation->data - allocation->base % (size_t)getpagesize(), allocation->bytes, MS_ASYNC) != 0)
        model_report("the memory at %p was unmapped while it was registered", (void *)allocation->data);
    free(allocation->page_hints);
    free(allocation);
}

void model_free_device(int device)
{
    for (model_allocation *allocation = allocations, *next; allocation; allocation = next) {
        next = allocation->next;
        if (allocation->device == device && !allocation->is_ordered)
            model_free(allocation);
    }
}

size_t model_used_bytes(int device)
{
    return used[device];
}

model_allocation *model_allocations(void)
{
    return allocations;
}

size_t fake_allocation_count(void)
{
    model_lock();
    size_t count = model_physical_count();
    for (const model_allocation *allocation = allocations; allocation; allocation = allocation->next)
        count++;
    model_unlock();
    return count;
}

size_t fake_pinned_bytes(void)
{
    size_t bytes = 0;
    model_lock();
    for (const model_allocation *allocation = allocations; allocation; allocation = allocation->next)
        bytes += allocation->kind == MODEL_PINNED ? allocation->bytes : 0;
    model_unlock();
    return bytes;
}
