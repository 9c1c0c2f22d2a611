#include "lib/trace/unwind.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stddef.h>

static int (*unwinder)(void **, int);

/* libunwind remembers each frame's layout, where the C library reads it again at every call. */
void weir_unwind_start(void)
{
    if (unwinder)
        return;
    /* It cleans up so late in a thread's end that ThreadSanitizer crashes. */
    void *library = dlsym(RTLD_DEFAULT, "__tsan_init") ? NULL : dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    *(void **)&unwinder = library ? dlsym(library, "unw_backtrace") : NULL;
    if (!unwinder)
        unwinder = backtrace;
    dlerror();
    unwinder(&(void *){NULL}, 1);
}

int weir_unwind(void **addresses, int room)
{
    return unwinder(addresses, room);
}
