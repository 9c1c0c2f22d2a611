#include "lib/backend/cuda_loader.h"

#include <dlfcn.h>

#include "lib/backend/library.h"
#include "lib/base/status.h"

#define LIBRARY "libcuda.so.1"
#define WITHOUT_GPU "set backend=host to run without a GPU"

enum {
    OLDEST_VERSION = 11020
};

weir_cuda_calls weir_cuda;

static const weir_library_call calls[] = {
#define WEIR_CUDA_CALL(symbol, since, parameters) {#symbol, since, offsetof(weir_cuda_calls, symbol)},
#include "lib/backend/cuda_calls.def"
#undef WEIR_CUDA_CALL
};

void weir_cuda_set_error(CUresult result, const char *call)
{
    const char *name = NULL;
    if (!weir_cuda.cuGetErrorName || weir_cuda.cuGetErrorName(result, &name) != CUDA_SUCCESS || !name)
        name = "an unknown error";
    weir_set_error("%s failed with %s (%u)", call, name, result);
}

static weir_status resolve(void *library, size_t count, int version)
{
    const char *missing = weir_library_resolve(library, calls, count, version, &weir_cuda);
    if (missing)
        return weir_fail(WEIR_ERR_BACKEND, LIBRARY " has no %s; reinstall the NVIDIA driver, or " WITHOUT_GPU, missing);
    return WEIR_OK;
}

static weir_status resolve_all(void *library, bool *absent)
{
    int version = 0;
    weir_cuda = (weir_cuda_calls){0};
    WEIR_TRY(resolve(library, 1, version));
    CUresult result = weir_cuda.cuDriverGetVersion(&version);
    *absent = result == CUDA_ERROR_STUB_LIBRARY;
    if (*absent)
        return weir_fail(WEIR_ERR_BACKEND, LIBRARY " is the Toolkit's stub; install the driver, or " WITHOUT_GPU);
    WEIR_TRY(weir_cuda_status(result, calls[0].symbol));
    if (version < OLDEST_VERSION)
        return weir_fail(WEIR_ERR_BACKEND, LIBRARY " supports CUDA %d.%d and weir needs 11.2; update the driver",
                         version / 1000, version % 1000 / 10);
    return resolve(library, WEIR_COUNT(calls), version);
}

weir_status weir_cuda_load(int *device_count, bool *absent)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *cause = dlerror();
        *absent = weir_library_is_missing(LIBRARY, cause);
        return weir_fail(WEIR_ERR_BACKEND, "cannot load " LIBRARY " (%s); install the NVIDIA driver, or " WITHOUT_GPU,
                         cause);
    }
    WEIR_TRY(resolve_all(library, absent));

    CUresult result = weir_cuda.cuInit(0);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE) {
        weir_cuda_set_error(result, "cuInit");
        weir_prefix_error("the NVIDIA driver is installed but does not work; repair it, or " WITHOUT_GPU);
        return WEIR_ERR_BACKEND;
    }
    *device_count = 0;
    if (result == CUDA_SUCCESS)
        WEIR_TRY(WEIR_CUDA(cuDeviceGetCount, device_count));
    *absent = *device_count == 0;
    if (*absent)
        return weir_fail(WEIR_ERR_BACKEND, LIBRARY " finds no device; check CUDA_VISIBLE_DEVICES, or " WITHOUT_GPU);
    if (*device_count > WEIR_MAX_DEVICES)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "weir serves at most %d devices; hide some with CUDA_VISIBLE_DEVICES",
                         WEIR_MAX_DEVICES);
    return WEIR_OK;
}
