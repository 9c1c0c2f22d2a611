/* pages.c: reserved ranges, and the physical memory that is mapped into them. Neither belongs to a context. */
#include <stdlib.h>
#include <sys/mman.h>

#include "test/fake/model.h"

/* It lives until it has neither a reference nor a mapping. */
typedef struct {
    char *data;
    size_t bytes;
    int device;
    unsigned references;
    uint64_t handle; /* While it has references. */
    struct mapping *mappings;
} physical;

typedef struct mapping {
    model_allocation view;
    physical *memory;
    struct mapping *next; /* Of the same memory. */
} mapping;

typedef struct range {
    model_span span;
    char *padded; /* The system's mapping, which is a page longer. */
    struct range *next;
    mapping *slots[]; /* One for each page. */
} range;

/* A handle holds an entry's index plus 1 and, above that, how often the entry was used before. */
typedef struct {
    physical *memory;
    uint32_t uses;
    uint32_t next_unused;
} entry;

static range *ranges;
static size_t handle_count;
static entry *handles;
static uint32_t first_unused; /* An index plus 1. */
static size_t physical_count;
static size_t alias_count;

static bool is_whole(uintptr_t address, size_t bytes)
{
    return bytes > 0 && address % MODEL_PAGE == 0 && bytes % MODEL_PAGE == 0;
}

static range *range_at(uintptr_t address)
{
    range *found = ranges;
    while (found && address - found->span.base >= found->span.bytes)
        found = found->next;
    return found;
}

/* NULL unless these are whole pages of one range. */
static mapping **slots_of(uintptr_t address, size_t bytes)
{
    range *found = is_whole(address, bytes) ? range_at(address) : NULL;
    size_t offset = found ? address - found->span.base : 0;
    return found && bytes <= found->span.bytes - offset ? &found->slots[offset / MODEL_PAGE] : NULL;
}

static size_t count_mapped(mapping *const *slots, size_t bytes)
{
    size_t mapped = 0;
    for (size_t index = 0; index < bytes / MODEL_PAGE; index++)
        mapped += slots[index] ? MODEL_PAGE : 0;
    return mapped;
}

static mapping *mapping_at(uintptr_t address)
{
    mapping **slot = slots_of(address - address % MODEL_PAGE, MODEL_PAGE);
    return slot ? *slot : NULL;
}

static bool refuse(const char *misuse, uintptr_t address, size_t bytes)
{
    model_report("%s: %zu bytes at %p", misuse, bytes, (void *)address);
    return false;
}

uintptr_t model_reserve(size_t bytes)
{
    char *padded = model_map_anonymous(bytes + MODEL_PAGE, PROT_NONE);
    if (!padded)
        return 0;
    range *made = model_new(sizeof *made + bytes / MODEL_PAGE * sizeof(mapping *));
    made->span = (model_span){((uintptr_t)padded + MODEL_PAGE - 1) & ~(MODEL_PAGE - 1), bytes};
    made->padded = padded;
    made->next = ranges;
    ranges = made;
    return made->span.base;
}

bool model_unreserve(uintptr_t base, size_t bytes)
{
    range **link = &ranges;
    while (*link && ((*link)->span.base != base || (*link)->span.bytes != bytes))
        link = &(*link)->next;
    range *found = *link;
    if (!found || count_mapped(found->slots, bytes) > 0)
        return refuse(found ? "a range was freed with pages still mapped" : "no such range was reserved", base, bytes);
    *link = found->next;
    munmap(found->padded, bytes + MODEL_PAGE);
    free(found);
    return true;
}

const model_span *model_range_at(uintptr_t address)
{
    const range *found = range_at(address);
    return found ? &found->span : NULL;
}

static uint64_t new_handle(physical *memory)
{
    if (first_unused == 0) {
        handles = model_make_room(handles, handle_count, sizeof *handles);
        handles[handle_count++] = (entry){0};
        first_unused = (uint32_t)handle_count;
    }
    entry *taken = &handles[first_unused - 1];
    uint64_t handle = (uint64_t)taken->uses << 32 | first_unused;
    first_unused = taken->next_unused;
    taken->memory = memory;
    return handle;
}

static uint64_t retain(physical *memory)
{
    if (memory->references++ == 0)
        memory->handle = new_handle(memory);
    return memory->handle;
}

uint64_t model_physical_retain(uintptr_t address)
{
    const mapping *found = mapping_at(address);
    return found ? retain(found->memory) : 0;
}

uint64_t model_physical_create(int device, size_t bytes)
{
    if (!model_charge(device, bytes))
        return 0;
    physical *made = model_new(sizeof *made);
    *made = (physical){.data = model_map_anonymous(bytes, PROT_READ | PROT_WRITE), .bytes = bytes, .device = device};
    if (!made->data)
        abort();
    physical_count++;
    return retain(made);
}

static physical *physical_of(uint64_t handle)
{
    uint32_t index = (uint32_t)handle - 1;
    physical *found = index < handle_count && handles[index].uses == handle >> 32 ? handles[index].memory : NULL;
    if (!found)
        model_report("the page %llu was released, or never made", (unsigned long long)handle);
    return found;
}

static void drop_if_unused(physical *memory)
{
    if (memory->references > 0 || memory->mappings)
        return;
    model_refund(memory->device, memory->bytes);
    munmap(memory->data, memory->bytes);
    physical_count--;
    free(memory);
}

bool model_physical_release(uint64_t handle)
{
    physical *memory = physical_of(handle);
    if (!memory)
        return false;
    if (--memory->references > 0)
        return true;
    handles[(uint32_t)handle - 1] = (entry){.uses = (uint32_t)(handle >> 32) + 1, .next_unused = first_unused};
    first_unused = (uint32_t)handle;
    drop_if_unused(memory);
    return true;
}

int model_physical_device(uint64_t handle)
{
    const physical *memory = physical_of(handle);
    return memory ? memory->device : -1;
}

size_t model_physical_count(void)
{
    return physical_count;
}

bool model_map(uintptr_t address, size_t bytes, uint64_t handle)
{
    physical *memory = physical_of(handle);
    mapping **slots = slots_of(address, bytes);
    if (!memory || !slots || bytes != memory->bytes)
        return refuse("a mapping must lie in a reserved range, and be as long as its memory", address, bytes);
    if (count_mapped(slots, bytes) > 0)
        return refuse("an address was mapped twice", address, bytes);
    mapping *made = model_new(sizeof *made);
    made->view = (model_allocation){.base = address,
                                    .bytes = bytes,
                                    .data = memory->data,
                                    .kind = MODEL_DEVICE,
                                    .device = memory->device,
                                    .id = model_new_allocation_id(),
                                    .is_mapping = true};
    made->memory = memory;
    made->next = memory->mappings;
    alias_count += made->next != NULL;
    memory->mappings = made;
    for (size_t index = 0; index < bytes / MODEL_PAGE; index++)
        slots[index] = made;
    return true;
}

/* NULL if either end lies inside a mapping. */
static mapping **whole_mappings(uintptr_t address, size_t bytes)
{
    mapping **slots = slots_of(address, bytes);
    if (!slots || (slots[0] && slots[0]->view.base != address))
        return NULL;
    const mapping *last = slots[bytes / MODEL_PAGE - 1];
    return !last || last->view.base + last->view.bytes == address + bytes ? slots : NULL;
}

static void remove_mapping(mapping *gone)
{
    mapping **link = &gone->memory->mappings;
    while (*link != gone)
        link = &(*link)->next;
    *link = gone->next;
    alias_count -= gone->memory->mappings != NULL;
    drop_if_unused(gone->memory);
    free(gone);
}

bool model_unmap(uintptr_t address, size_t bytes)
{
    mapping **slots = whole_mappings(address, bytes);
    if (!slots)
        return refuse("only whole mappings can be unmapped", address, bytes);
    model_check_access((model_span){address, bytes}, true, -1, &model_host_clock);
    for (size_t index = 0; index < bytes / MODEL_PAGE; index++) {
        mapping *gone = slots[index];
        slots[index] = NULL;
        if (gone && (index + 1 == bytes / MODEL_PAGE || slots[index + 1] != gone))
            remove_mapping(gone);
    }
    return true;
}

bool model_set_access(uintptr_t address, size_t bytes, int device, bool allowed)
{
    mapping **slots = whole_mappings(address, bytes);
    if (!slots || count_mapped(slots, bytes) < bytes)
        return refuse("access can be set only for whole mappings", address, bytes);
    for (size_t index = 0; index < bytes / MODEL_PAGE; index++)
        slots[index]->view.reachable_from[device] = allowed;
    return true;
}

model_allocation *model_mapping_at(uintptr_t address)
{
    mapping *found = mapping_at(address);
    return found ? &found->view : NULL;
}

void model_check_aliases(model_span span, bool writes, int queue, const model_clock *clock)
{
    while (alias_count > 0 && span.bytes > 0) {
        const mapping *used = mapping_at(span.base);
        if (!used)
            return;
        size_t offset = span.base - used->view.base;
        size_t bytes = span.bytes < used->view.bytes - offset ? span.bytes : used->view.bytes - offset;
        for (const mapping *other = used->memory->mappings; other; other = other->next) {
            if (other != used)
                model_check_access((model_span){other->view.base + offset, bytes}, writes, queue, clock);
        }
        span = (model_span){span.base + bytes, span.bytes - bytes};
    }
}

size_t fake_range_count(void)
{
    size_t count = 0;
    model_lock();
    for (const range *each = ranges; each; each = each->next)
        count++;
    model_unlock();
    return count;
}
