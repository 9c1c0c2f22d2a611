#include "bench/library.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/process.h"

static void store_function(void *address, const char *name, void *function)
{
    if (!address)
        process_fail("the benchmark needs %s: %s", name, dlerror());
    memcpy(function, &address, sizeof address);
}

void library_find(void *handle, const char *name, void *function)
{
    store_function(handle ? dlsym(handle, name) : NULL, name, function);
}

void library_find_unwrapped(void *handle, const char *name, void *function)
{
    void *(*lookup)(void *, const char *);
    void *preloads = dlsym(RTLD_DEFAULT, "weir_preload_dlsym");
    memcpy(&lookup, &preloads, sizeof lookup);
    store_function((lookup ? lookup : dlsym)(handle, name), name, function);
}

bool library_locate(const char *name, char path[PATH_MAX])
{
    static const char *const folders[] = {"../lib", "../libexec", "..", "../bench", "."};
    char program[PATH_MAX];
    const char *home = realpath("/proc/self/exe", program) ? dirname(program) : ".";
    for (size_t index = 0; index < sizeof folders / sizeof *folders; index++) {
        if (snprintf(path, PATH_MAX, "%s/%s/%s", home, folders[index], name) < PATH_MAX && access(path, F_OK) == 0)
            return true;
    }
    return false;
}

void library_watch_preload(void)
{
    library_find_unwrapped(RTLD_DEFAULT, "weir_stat", &library.stat);
    library_find_unwrapped(RTLD_DEFAULT, "weir_trim", &library.trim);
    library_find_unwrapped(RTLD_DEFAULT, "weir_last_error", &library.last_error);
}

void library_use_shared(void)
{
    char path[PATH_MAX];
    if (!library_locate("libweir.so.0", path))
        process_fail("found no libweir.so.0 in the lib folder beside the weir command's; install weir again");
    void *handle = dlopen(path, RTLD_NOW);
#define FIND(name) library_find(handle, "weir_" #name, &library.name);
    LIBRARY_FUNCTIONS(FIND)
}

void library_fail(void)
{
    process_fail("%s", library.last_error());
}

uint64_t read_statistic(const char *name)
{
    uint64_t value;
    require(library.stat(name, &value));
    return value;
}
