#include "bench/library.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/process.h"

#define LINKED(name) weir_##name,
struct library_functions library = {LIBRARY_FUNCTIONS(LINKED)};

void library_find(void *handle, const char *name, void *function)
{
    void *address = handle ? dlsym(handle, name) : NULL;
    if (!address)
        process_fail("the benchmark needs %s: %s", name, dlerror());
    memcpy(function, &address, sizeof address);
}

/* Looks where it is installed and where Bazel leaves it, so that no other release of weir is timed by mistake. */
static void *open_shared(void)
{
    static const char *const folders[] = {"../lib", "..", "."};
    char program[PATH_MAX];
    const char *home = realpath("/proc/self/exe", program) ? dirname(program) : ".";
    for (size_t index = 0; index < sizeof folders / sizeof *folders; index++) {
        char path[PATH_MAX + 64];
        snprintf(path, sizeof path, "%s/%s/libweir.so.0", home, folders[index]);
        if (access(path, F_OK) == 0)
            return dlopen(path, RTLD_NOW);
    }
    process_fail("found no libweir.so.0 in %s/../lib; install weir again", home);
}

void library_use_shared(void)
{
    void *handle = open_shared();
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
