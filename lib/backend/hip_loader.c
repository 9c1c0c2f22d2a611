#include "lib/backend/hip_loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/backend/library.h"
#include "lib/base/status.h"

#define LIBRARY "libamdhip64.so"
#define WITHOUT_HIP "set backend=cuda, sycl or host"

enum {
    OLDEST_VERSION = WEIR_HIP_VERSION(5, 2),
    FIRST_UNKNOWN_VERSION = WEIR_HIP_VERSION(8, 0),
    PROBING_CALLS = 4
};

weir_hip_calls weir_hip;

/* The last two may be any version. Opening them lets the message say what was found. */
static const char *const names[] = {LIBRARY ".7", LIBRARY ".6", LIBRARY ".5", LIBRARY, LIBRARY ".4"};

static const weir_library_call calls[] = {
#define WEIR_HIP_CALL(symbol, since, result, parameters) {#symbol, since, offsetof(weir_hip_calls, symbol)},
#include "lib/backend/hip_calls.def"
#undef WEIR_HIP_CALL
};

void weir_hip_set_error(hipError_t result, const char *call)
{
    weir_set_error("%s failed with %s (%u)", call, weir_hip.hipGetErrorName(result), result);
}

/* Streams and allocations of one runtime mean nothing to a second, so the program's own comes first. */
static void *find_loaded(void)
{
    void *library = NULL;
    for (size_t index = 0; !library && index < WEIR_COUNT(names); index++)
        library = dlopen(names[index], RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    return library;
}

/* Native Linux, and then Windows' subsystem for it. */
static bool has_kernel_driver(void)
{
    return access("/dev/kfd", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

/* Tries the loader's own path, and then ROCm's folder, which its installer does not always add to that. */
static weir_status search(void **library, bool *absent)
{
    const char *root = secure_getenv("ROCM_PATH");
    root = root && *root ? root : "/opt/rocm";
    for (size_t index = 0; index < 2 * WEIR_COUNT(names); index++) {
        char path[PATH_MAX];
        const char *name = names[index % WEIR_COUNT(names)];
        bool in_root = index >= WEIR_COUNT(names);
        snprintf(path, sizeof path, "%s/lib/%s", root, name);
        if (in_root && access(path, F_OK) != 0)
            continue;
        *library = dlopen(in_root ? path : name, RTLD_NOW | RTLD_LOCAL);
        if (*library)
            return WEIR_OK;
        const char *cause = dlerror();
        if (in_root || !weir_library_is_missing(name, cause))
            return weir_fail(WEIR_ERR_BACKEND, "cannot load %s (%s); repair ROCm, or " WITHOUT_HIP, name, cause);
    }
    *absent = true;
    return weir_fail(WEIR_ERR_BACKEND,
                     "found no " LIBRARY ".7, .6 or .5 on the library path or in %.200s/lib; install ROCm, set "
                     "ROCM_PATH, or " WITHOUT_HIP,
                     root);
}

static weir_status resolve(void *library, size_t count)
{
    const char *missing = weir_library_resolve(library, calls, count, weir_hip.version, &weir_hip);
    return missing ? weir_fail(WEIR_ERR_BACKEND, LIBRARY " has no %s; reinstall ROCm, or " WITHOUT_HIP, missing)
                   : WEIR_OK;
}

static weir_status require_success(hipError_t result, const char *call)
{
    if (result == hipSuccess)
        return WEIR_OK;
    weir_hip.hipGetLastError();
    weir_hip_set_error(result, call);
    weir_prefix_error(LIBRARY " is installed but does not work; repair ROCm, or " WITHOUT_HIP);
    return WEIR_ERR_BACKEND;
}

/* A runtime with no device is passed over, whatever its version. */
static weir_status check_runtime(void *library, int *device_count, bool *absent)
{
    weir_hip = (weir_hip_calls){0};
    WEIR_TRY(resolve(library, PROBING_CALLS));
    hipError_t counted = weir_hip.hipGetDeviceCount(device_count);
    *absent = counted == hipErrorNoDevice || (counted == hipSuccess && *device_count == 0);
    if (!*absent)
        WEIR_TRY(require_success(counted, "hipGetDeviceCount"));
    WEIR_TRY(require_success(weir_hip.hipRuntimeGetVersion(&weir_hip.version), "hipRuntimeGetVersion"));
    int major = weir_hip.version / WEIR_HIP_VERSION(1, 0);
    int minor = weir_hip.version % WEIR_HIP_VERSION(1, 0) / WEIR_HIP_VERSION(0, 1);
    if (weir_hip.version < OLDEST_VERSION || weir_hip.version >= FIRST_UNKNOWN_VERSION)
        return weir_fail(WEIR_ERR_BACKEND, LIBRARY " is HIP %d.%d and weir needs 5.2 to 7; update %s, or " WITHOUT_HIP,
                         major, minor, weir_hip.version < OLDEST_VERSION ? "ROCm" : "weir");
    WEIR_TRY(resolve(library, WEIR_COUNT(calls)));
    if (*absent)
        return weir_fail(WEIR_ERR_BACKEND,
                         LIBRARY " (HIP %d.%d) finds no device; check HIP_VISIBLE_DEVICES and your access to /dev/kfd, "
                                 "or " WITHOUT_HIP,
                         major, minor);
    if (*device_count > WEIR_MAX_DEVICES)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "weir serves at most %d devices; hide some with HIP_VISIBLE_DEVICES",
                         WEIR_MAX_DEVICES);
    return require_success(weir_hip.hipInit(0), "hipInit");
}

weir_status weir_hip_load(bool wanted, int *device_count, bool *absent)
{
    void *library = find_loaded();
    /* The runtime brings a copy of LLVM with it, which a program for another vendor is better off without. */
    if (!library && !wanted && !has_kernel_driver()) {
        *absent = true;
        return weir_fail(WEIR_ERR_BACKEND, "this machine has no /dev/kfd, and so no AMD GPU");
    }
    if (!library)
        WEIR_TRY(search(&library, absent));
    return check_runtime(library, device_count, absent);
}
