/* NVTX 3 has no library: each user loads the tool, and shows it tables of slots to fill with its own functions.
 * test/stats/nvtx_tool.c checks these layouts and numbers against NVIDIA's headers. */
#include "lib/base/nvtx.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/nvtx_memory.h"
#include "lib/base/sanitizer.h"
#include "lib/base/utf8.h"

enum {
    VERSION = 3,
    EXPORT_CALLBACKS = 1,
    EXPORT_VERSION = 3,
    MODULES = 7,
    MOST_SLOTS = 16,
    DOMAIN_MODULE = 5,
    PUSH_SLOT = 4,
    POP_SLOT = 5,
    CREATE_SLOT = 12,
    PAYLOAD_UINT64 = 1,
    MESSAGE_ASCII = 1
};

typedef void (*any_function)(void);

typedef struct {
    uint16_t version;
    uint16_t size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type;
    int32_t reserved;
    uint64_t payload;
    int32_t message_type;
    const char *message;
} event_attributes;

bool weir_nvtx_attached;

/* weir calls into one module, but a tool may give up if it cannot have them all. Module 0 and slot 0 are never used. */
static const unsigned slot_counts[MODULES] = {0, 16, 9, 15, 7, 16, 7};
static any_function slots[MODULES][MOST_SLOTS];
static any_function *slot_tables[MODULES][MOST_SLOTS + 1];
static void *domain;

static int get_module(unsigned module, any_function ***table, unsigned *size)
{
    if (module == 0 || module >= MODULES)
        return 0;
    for (unsigned slot = 1; slot < slot_counts[module]; slot++)
        slot_tables[module][slot] = &slots[module][slot];
    if (table)
        *table = slot_tables[module];
    if (size)
        *size = slot_counts[module];
    return 1;
}

static void ignore_tool_version(uint32_t version)
{
    (void)version;
}

static const void *get_export(uint32_t id)
{
    static const struct {
        size_t size;
        __typeof__(get_module) *get_module;
    } callbacks = {sizeof callbacks, get_module};
    static const struct {
        size_t size;
        uint32_t version;
        uint32_t reserved;
        __typeof__(ignore_tool_version) *set_tool_version;
    } version = {sizeof version, VERSION, 0, ignore_tool_version};
    if (id == EXPORT_CALLBACKS)
        return &callbacks;
    return id == EXPORT_VERSION ? &version : NULL;
}

/* A tool that fails costs only the ranges. It stays loaded, since it may have started threads. */
void weir_nvtx_attach(void)
{
    static bool tried;
    const char *path = tried ? NULL : secure_getenv("NVTX_INJECTION64_PATH");
    if (!path || !*path)
        return;
    tried = true;
    void *tool = dlopen(path, RTLD_LAZY);
    void *symbol = tool ? dlsym(tool, "InitializeInjectionNvtx2") : NULL;
    if (!symbol) {
        dlerror();
        return;
    }
    int (*initialize)(__typeof__(get_export) *);
    memcpy(&initialize, &symbol, sizeof initialize);
    const any_function *calls = slots[DOMAIN_MODULE];
    if (!initialize(get_export))
        return;
    /* Blocks are spaced apart for compute-sanitizer's sake, which would mislead a profiler. */
    if (weir_under_compute_sanitizer())
        weir_nvtx_memory_attach(tool);
    if (!calls[PUSH_SLOT] || !calls[POP_SLOT])
        return;
    if (calls[CREATE_SLOT])
        domain = ((void *(*)(const char *))calls[CREATE_SLOT])("weir");
    weir_nvtx_attached = true;
}

/* A tool may change its slots later, so these two read them each time. */
void weir_nvtx_push(size_t bytes, const char *format, ...)
{
    char message[96];
    va_list arguments;
    va_start(arguments, format);
    weir_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    event_attributes event = {.version = VERSION,
                              .size = sizeof event,
                              .payload_type = bytes ? PAYLOAD_UINT64 : 0,
                              .payload = bytes,
                              .message_type = MESSAGE_ASCII,
                              .message = message};
    any_function push = slots[DOMAIN_MODULE][PUSH_SLOT];
    if (push)
        ((int (*)(void *, const event_attributes *))push)(domain, &event);
}

void weir_nvtx_pop(void)
{
    any_function pop = slots[DOMAIN_MODULE][POP_SLOT];
    if (pop)
        ((int (*)(void *))pop)(domain);
}
