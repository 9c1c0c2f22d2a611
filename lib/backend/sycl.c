#include "lib/backend/sycl.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/backend/library.h"
#include "lib/base/status.h"

#define MODULE_NAME "libweir_sycl.so"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* Guards the next two until the module is loaded. */
static const weir_sycl_module *module;
static bool program_uses_sycl; /* It had the runtime before weir could bring that in. */
static atomic_bool has_named_context;

typedef struct {
    unsigned count;
    const char *paths[2];
} runtime_list;

static int note_runtime(struct dl_phdr_info *object, size_t size, void *argument)
{
    runtime_list *list = argument;
    const char *name = basename(object->dlpi_name);
    (void)size;
    if (strstr(name, "libsycl.so") == name || strstr(name, "libsycl-preview.so") == name)
        list->paths[list->count++] = object->dlpi_name;
    return list->count == WEIR_COUNT(list->paths);
}

static runtime_list loaded_runtimes(void)
{
    runtime_list list = {0};
    dl_iterate_phdr(note_runtime, &list);
    return list;
}

static bool lies_beside(const char *file, char path[PATH_MAX])
{
    const char *slash = strrchr(file, '/');
    return slash && snprintf(path, PATH_MAX, "%.*s/" MODULE_NAME, (int)(slash - file), file) < PATH_MAX &&
           access(path, F_OK) == 0;
}

/* A bare name leaves the search to the dynamic loader. */
static const char *find_module(char path[PATH_MAX])
{
    Dl_info symbol;
    void *own = NULL;
    if (dladdr1(&mutex, &symbol, &own, RTLD_DL_LINKMAP) && lies_beside(((struct link_map *)own)->l_name, path))
        return path;
    char program[PATH_MAX] = "";
    return readlink("/proc/self/exe", program, sizeof program - 1) > 0 && lies_beside(program, path) ? path
                                                                                                     : MODULE_NAME;
}

static void report(const char *message)
{
    weir_set_error("%s", message);
}

static weir_status check_module(const char *path, const weir_sycl_module *found)
{
    if (!found || found->version != WEIR_SYCL_VERSION)
        return weir_fail(WEIR_ERR_BACKEND,
                         "%s has interface %#llx, and this weir needs %#llx; build both from the same release", path,
                         found ? (unsigned long long)found->version : 0, (unsigned long long)WEIR_SYCL_VERSION);
    /* A queue of one runtime means nothing to another. */
    runtime_list runtimes = loaded_runtimes();
    if (runtimes.count > 1)
        return weir_fail(WEIR_ERR_BACKEND,
                         "the process has two SYCL runtimes, %s and %s; build %s with the program's compiler",
                         runtimes.paths[0], runtimes.paths[1], path);
    return WEIR_OK;
}

static weir_status load_locked(bool *absent)
{
    static bool opened_before;
    char buffer[PATH_MAX];
    const char *path = find_module(buffer);
    if (!opened_before)
        program_uses_sycl = loaded_runtimes().count > 0;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        /* The host backend would take such a program's queues for streams whose work is always done. */
        *absent = !program_uses_sycl;
        return weir_fail(WEIR_ERR_BACKEND,
                         "%scannot load " MODULE_NAME " (%s); build it with a SYCL compiler and put it beside "
                         "libweir.so, with the SYCL runtime on the library path, or set backend=host",
                         program_uses_sycl ? "this program uses SYCL, but weir " : "", dlerror());
    }
    opened_before = true;
    const weir_sycl_module *found = weir_library_symbol(library, "weir_sycl_exports");
    WEIR_TRY(check_module(path, found));
    found->connect(report);
    module = found;
    return WEIR_OK;
}

static weir_status load(bool *absent)
{
    pthread_mutex_lock(&mutex);
    weir_status status = module ? WEIR_OK : load_locked(absent);
    pthread_mutex_unlock(&mutex);
    return status;
}

weir_status weir_sycl_open(weir_backend *backend, const weir_config *config, bool *absent)
{
    WEIR_TRY(load(absent));
    /* Many machines have an OpenCL driver for the CPU, and a program that never asked for it would not expect it. */
    bool wanted = config->backend == WEIR_BACKEND_SYCL || program_uses_sycl || weir_sycl_has_named_context();
    bool no_device = false;
    weir_status status =
        module->open(backend, (weir_sycl_wishes){!wanted, config->kinds[WEIR_MANAGED].pooling != 0}, &no_device);
    *absent = no_device && !wanted;
    return status;
}

const weir_sycl_module *weir_sycl_in_use(void)
{
    return weir_driver.device_memtype == WEIR_MEMTYPE_SYCL ? module : NULL;
}

weir_status weir_sycl_name_context(const void *context)
{
    bool absent;
    WEIR_TRY(load(&absent));
    WEIR_TRY(module->set_context(context));
    atomic_store(&has_named_context, context != NULL);
    return WEIR_OK;
}

bool weir_sycl_has_named_context(void)
{
    return atomic_load(&has_named_context);
}
