#include "preload/callers.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/config/launcher.h"
#include "preload/call.h"

enum {
    REMEMBERED_CALLERS = 251
};

/* Its low bits follow the caller's address. */
typedef enum {
    OTHER,
    UCX_LAYER,
    UCX_PATCHER,
    OPEN_MPI,
    ROLES
} role;

typedef struct {
    uintptr_t caller;
    role found;
} search;

static bool starts_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

/* UCC, whose libraries start with libucc, watches nothing. */
static role role_of_file(const char *path)
{
    const char *name = basename(path);
    const char *mode = getenv("UCX_MEM_CUDA_HOOK_MODE");
    if (starts_with(name, "mca_") || starts_with(name, "libmca_") || starts_with(name, "libopen-pal"))
        return OPEN_MPI;
    if (starts_with(name, "libuc") && name[5] && strchr("mpst", name[5]) && !(mode && strstr(mode, "reloc")))
        return name[5] == 'm' ? UCX_PATCHER : UCX_LAYER;
    /* A static Open MPI can be in any file. Its handles suit every rank, since all of a node's run under weir. */
    return weir_launcher_placement(environ).ranks_on_node > 1 ? OPEN_MPI : OTHER;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    search *wanted = context;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD && wanted->caller - (object->dlpi_addr + part->p_vaddr) < part->p_memsz) {
            wanted->found = role_of_file(object->dlpi_name);
            return 1;
        }
    }
    return 0;
}

/* Not dladdr, which waits while any library's constructor runs. MPI asks for every message, from a few places. */
static role role_of(const void *caller)
{
    static atomic_uintptr_t remembered[REMEMBERED_CALLERS];
    search wanted = {(uintptr_t)caller, OTHER};
    atomic_uintptr_t *slot = &remembered[wanted.caller % REMEMBERED_CALLERS];
    uintptr_t known = atomic_load_explicit(slot, memory_order_relaxed);
    if (known / ROLES == wanted.caller)
        return (role)(known % ROLES);
    dl_iterate_phdr(search_object, &wanted);
    atomic_store_explicit(slot, wanted.caller * ROLES + wanted.found, memory_order_relaxed);
    return wanted.found;
}

bool preload_sees_segments(const void *caller)
{
    role found = role_of(caller);
    return found == UCX_LAYER || found == UCX_PATCHER;
}

bool preload_is_ucx_patcher(const void *caller)
{
    return role_of(caller) == UCX_PATCHER;
}

bool preload_compares_handles(const void *caller)
{
    return role_of(caller) == OPEN_MPI;
}
