/* test/debug/sanitizer_tool.c checks these layouts and numbers against NVIDIA's headers. */
#include "lib/base/nvtx_memory.h"

#include <dlfcn.h>
#include <string.h>

enum {
    VERSION = 3,
    MEMORY_MODULE = 1,
    COMPATIBILITY = 0x0102,
    SLOTS = 63,
    HEAP_REGISTER = 0,
    HEAP_UNREGISTER = 1,
    HEAP_RESET = 2,
    REGIONS_REGISTER = 3,
    REGIONS_RESIZE = 4,
    REGIONS_UNREGISTER = 5,
    SUB_ALLOCATOR = 1,
    VIRTUAL_ADDRESS = 1,
    BY_POINTER = 1
};

typedef void (*any_function)(void);

typedef struct {
    size_t bytes;
    const void *ptr;
} range;

/* Each description opens with this. */
typedef struct {
    uint16_t compatibility;
    uint16_t size;
    uint32_t type;
} preamble;

typedef struct {
    preamble start;
    size_t count;
    size_t element_bytes;
    const void *elements;
} batch;

bool weir_nvtx_memory_attached;

static any_function slots[SLOTS];

void weir_nvtx_memory_attach(void *tool)
{
    static struct {
        size_t id;
        size_t slot_count;
        any_function *slots;
    } segment = {1, SLOTS, slots};
    static struct {
        uint16_t version;
        uint16_t size;
        uint16_t id;
        uint16_t compatibility;
        size_t segment_count;
        void *segments;
        void *unused[2];
    } module = {VERSION, sizeof module, MEMORY_MODULE, COMPATIBILITY, 1, &segment, {NULL}};
    void *symbol = dlsym(tool, "InitializeInjectionNvtxExtension");
    if (!symbol) {
        dlerror();
        return;
    }
    int (*initialize)(void *);
    memcpy(&initialize, &symbol, sizeof initialize);
    weir_nvtx_memory_attached = initialize(&module) && slots[HEAP_REGISTER] && slots[HEAP_UNREGISTER] &&
                                slots[HEAP_RESET] && slots[REGIONS_REGISTER] && slots[REGIONS_RESIZE] &&
                                slots[REGIONS_UNREGISTER];
}

/* The first argument of each call is a domain, and the tool offers none. */
void *weir_nvtx_heap_register(const void *base, size_t bytes)
{
    const struct {
        preamble start;
        uint32_t usage;
        uint32_t type;
        size_t range_bytes;
        const range *range;
        uint64_t no_name[2];
    } heap = {
        {COMPATIBILITY, sizeof heap, 0}, SUB_ALLOCATOR, VIRTUAL_ADDRESS, sizeof(range), &(range){bytes, base}, {0}};
    return ((void *(*)(void *, const void *))slots[HEAP_REGISTER])(NULL, &heap);
}

static void call(unsigned slot, const void *argument)
{
    ((void (*)(void *, const void *))slots[slot])(NULL, argument);
}

void weir_nvtx_heap_unregister(void *heap)
{
    call(HEAP_UNREGISTER, heap);
}

void weir_nvtx_heap_reset(void *heap)
{
    call(HEAP_RESET, heap);
}

void weir_nvtx_region_register(void *heap, const void *ptr, size_t bytes)
{
    const struct {
        preamble start;
        void *heap;
        size_t count;
        size_t element_bytes;
        const range *elements;
        void *handles;
    } regions = {{COMPATIBILITY, sizeof regions, VIRTUAL_ADDRESS}, heap, 1, sizeof(range), &(range){bytes, ptr}, NULL};
    call(REGIONS_REGISTER, &regions);
}

void weir_nvtx_region_resize(const void *ptr, size_t bytes)
{
    call(REGIONS_RESIZE,
         &(batch){{COMPATIBILITY, sizeof(batch), VIRTUAL_ADDRESS}, 1, sizeof(range), &(range){bytes, ptr}});
}

void weir_nvtx_region_unregister(const void *ptr)
{
    call(REGIONS_UNREGISTER, &(batch){{COMPATIBILITY, sizeof(batch), BY_POINTER}, 1, sizeof ptr, &ptr});
}
