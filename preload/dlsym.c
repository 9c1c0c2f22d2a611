/* dlsym.c: the replacement of dlsym, through which a CUDA runtime, static or shared, finds the driver.
 *
 * Sanitizers and allocators call it while they start. So for any other name it calls nothing that they could replace,
 * and this file is never instrumented. */
#include <dlfcn.h>

#include "preload/linkage.h"
#include "preload/symbols.h"

/* weir's backends find the vendors' own functions through this. */
PRELOAD_EXPORT void *weir_preload_dlsym(void *handle, const char *name);

typedef union {
    void *address;
    preload_lookup *call;
} lookup;

preload_lookup *preload_next_dlsym(void)
{
    /* That of glibc 2.34 on, and then the first on x86-64, and on Arm and POWER. */
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static _Atomic(preload_lookup *) known;
    lookup next = {.call = atomic_load_explicit(&known, memory_order_relaxed)};
    if (next.call)
        return next.call;
    for (size_t index = 0; !next.address && index < PRELOAD_COUNT(versions); index++)
        next.address = dlvsym(RTLD_NEXT, "dlsym", versions[index]);
    if (!next.address)
        __builtin_trap();
    next.address = next.call(RTLD_NEXT, "dlsym"); /* It may be another preload's. */
    atomic_store_explicit(&known, next.call, memory_order_relaxed);
    return next.call;
}

/* The character after the prefix, or 0 if the name starts otherwise. */
static char after(const char *name, const char *prefix)
{
    for (; *prefix; name++, prefix++) {
        if (*name != *prefix)
            return 0;
    }
    return *name;
}

static bool follows_prefix(const char *name, const char *prefix)
{
    return after(name, prefix) >= 'A' && after(name, prefix) <= 'Z';
}

/* glibc finds the scope of RTLD_NEXT and RTLD_DEFAULT from its return address, so this must stay a tail call. */
PRELOAD_EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    if (after(name, "weir_") && !after(name, "weir_preload_"))
        atomic_store(&preload_weir_was_looked_up, true);
    bool of_vendor = follows_prefix(name, "cu") || follows_prefix(name, "hip");
    return (of_vendor ? preload_lookup_for(handle, name, __builtin_return_address(0)) : preload_next_dlsym())(handle,
                                                                                                              name);
}

void *weir_preload_dlsym(void *handle, const char *name)
{
    return preload_next_dlsym()(handle, name);
}
