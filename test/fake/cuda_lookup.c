/* cuda_lookup.c: cuGetProcAddress, for the functions that UCX and the preload's tests look up. */
#include <string.h>

#include "test/fake/cuda_state.h"

typedef void entry(void);

/* Stands for a form that no header has yet. */
static void from_the_future(void)
{
}

/* The newest form of each comes first. */
static const struct {
    const char *name;
    int version;
    entry *legacy;
    entry *per_thread;
} forms[] = {
    {"cuGetProcAddress", 12000, (entry *)cuGetProcAddress_v2, NULL},
    {"cuGetProcAddress", 11030, (entry *)cuGetProcAddress, NULL},
    {"cuInit", 2000, (entry *)cuInit, NULL},
    {"cuCtxSetFlags", 12010, (entry *)cuCtxSetFlags, NULL},
    {"cuMemAlloc", 3020, (entry *)cuMemAlloc_v2, NULL},
    {"cuMemFree", FAKE_FUTURE_VERSION, from_the_future, NULL},
    {"cuMemFree", 3020, (entry *)cuMemFree_v2, NULL},
    {"cuMemAllocAsync", 11020, (entry *)cuMemAllocAsync, (entry *)cuMemAllocAsync_ptsz},
    {"cuMemFreeAsync", 11020, (entry *)cuMemFreeAsync, (entry *)cuMemFreeAsync_ptsz},
    {"cuMemAllocFromPoolAsync", 11020, (entry *)cuMemAllocFromPoolAsync, (entry *)cuMemAllocFromPoolAsync_ptsz},
    {"cuStreamCreate", 2000, (entry *)cuStreamCreate, NULL},
    {"cuStreamDestroy", 4000, (entry *)cuStreamDestroy_v2, NULL},
    {"cuMemAdvise", 12020, (entry *)cuMemAdvise_v2, NULL},
    {"cuMemAdvise", 8000, (entry *)cuMemAdvise, NULL},
    {"cuIpcOpenMemHandle", 11000, (entry *)cuIpcOpenMemHandle_v2, NULL},
    {"cuIpcOpenMemHandle", 4010, (entry *)cuIpcOpenMemHandle, NULL},
};

static CUresult look_up(const char *name, void **function, int version, uint64_t flags)
{
    for (size_t index = 0; index < sizeof forms / sizeof *forms; index++) {
        if (strcmp(forms[index].name, name) != 0 || forms[index].version > version)
            continue;
        bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM && forms[index].per_thread;
        memcpy(function, per_thread ? &forms[index].per_thread : &forms[index].legacy, sizeof *function);
        return CUDA_SUCCESS;
    }
    *function = NULL;
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, uint64_t flags)
{
    DRIVER_CALL(look_up(name, function, version, flags));
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, unsigned *status)
{
    if (status)
        *status = 0;
    DRIVER_CALL(look_up(name, function, version, flags));
}
