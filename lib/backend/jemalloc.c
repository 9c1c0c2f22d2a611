#include "lib/backend/jemalloc.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include "lib/backend/library.h"
#include "lib/base/status.h"

#define LIBRARY "libjemalloc.so.2"

/* The parts of mallocx's flags. */
enum {
    ALIGN_TO_4_KIB = 12,
    NO_THREAD_CACHE = 1 << 8,
    ARENA_SHIFT = 20
};

static struct {
    void *(*mallocx)(size_t bytes, int flags);
    void (*dallocx)(void *ptr, int flags);
    int (*mallctl)(const char *name, void *old, size_t *old_bytes, void *new, size_t new_bytes);
} jemalloc;

static pthread_once_t search = PTHREAD_ONCE_INIT;
static int flags; /* 0 unless the search succeeded. */
static char obstacle[512];

static bool find_function(void *library, const char *prefix, const char *name, void *function)
{
    char symbol[32];
    snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
    void *address = weir_library_symbol(library, symbol);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static bool purge_at_once(unsigned arena, const char *pages)
{
    char name[64];
    ssize_t milliseconds = 0;
    snprintf(name, sizeof name, "arena.%u.%s_decay_ms", arena, pages);
    return jemalloc.mallctl(name, NULL, NULL, &milliseconds, sizeof milliseconds) == 0;
}

/* weir pools already. A second cache below it would keep memory that a trim or a limit is meant to give up. */
static bool create_arena(void *library, const char *prefix)
{
    unsigned arena;
    size_t bytes = sizeof arena;
    if (!find_function(library, prefix, "mallocx", &jemalloc.mallocx) ||
        !find_function(library, prefix, "dallocx", &jemalloc.dallocx) ||
        !find_function(library, prefix, "mallctl", &jemalloc.mallctl) ||
        jemalloc.mallctl("arenas.create", &arena, &bytes, NULL, 0) != 0 || !purge_at_once(arena, "dirty") ||
        !purge_at_once(arena, "muzzy"))
        return false;
    flags = (int)(arena + 1) << ARENA_SHIFT | NO_THREAD_CACHE | ALIGN_TO_4_KIB;
    return true;
}

static void *load_privately(void)
{
    /* With no error, a library that is not loaded does exist. */
    dlerror();
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    const char *cause = library ? NULL : dlerror();
    if (!library && !cause) {
        /* If jemalloc brought in the C++ library, that would take jemalloc's operator new, and any C++ code that is
         * loaded later would pass those blocks to the process's free. */
        dlopen("libstdc++.so.6", RTLD_NOW | RTLD_LOCAL);
        library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
        cause = library ? NULL : dlerror();
    }
    if (cause)
        snprintf(obstacle, sizeof obstacle, "%s; %s", cause,
                 weir_library_is_missing(LIBRARY, cause)
                     ? "install jemalloc 5 on the library path"
                     : "a build that uses static TLS, such as Debian's, loads only if the program starts with "
                       "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=4096");
    return library;
}

static void find_jemalloc(void)
{
    if (create_arena(RTLD_DEFAULT, "") || create_arena(RTLD_DEFAULT, "je_"))
        return;
    void *library = load_privately();
    if (library && !create_arena(library, "") && !create_arena(library, "je_"))
        snprintf(obstacle, sizeof obstacle, LIBRARY " would not create an arena; install jemalloc 5 or later");
}

weir_status weir_jemalloc_choose(size_t option, bool *chosen)
{
    *chosen = false;
    if (option == WEIR_HOST_ALLOCATOR_SYSTEM)
        return WEIR_OK;
    pthread_once(&search, find_jemalloc);
    *chosen = flags != 0;
    if (!*chosen && option == WEIR_HOST_ALLOCATOR_JEMALLOC)
        return weir_fail(WEIR_ERR_BACKEND, "cannot use jemalloc: %s. host_allocator=system does without it", obstacle);
    return WEIR_OK;
}

void *weir_jemalloc_allocate(size_t bytes)
{
    return jemalloc.mallocx(bytes, flags);
}

void weir_jemalloc_release(void *base)
{
    jemalloc.dallocx(base, flags);
}
