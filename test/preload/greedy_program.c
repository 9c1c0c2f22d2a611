/* Leaves 48 MiB of device memory live, in pieces with as much free between them, and then asks for argv[1] MiB. */
#include <stdio.h>
#include <stdlib.h>

#include "test/fake/cuda_api.h"

#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult symbol parameters;
#include "lib/backend/cuda_calls.def"

enum {
    PARTS = 24
};

int main(int count, char **words)
{
    CUcontext context;
    CUdeviceptr parts[PARTS];
    if (count != 2 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuMemAlloc_v2(parts, (size_t)PARTS << 22) || cuMemFree_v2(parts[0]))
        return 2;
    for (size_t part = 0; part < PARTS; part++) {
        if (cuMemAlloc_v2(&parts[part], 4 << 20))
            return 2;
    }
    for (size_t part = 0; part < PARTS; part += 2)
        cuMemFree_v2(parts[part]);
    CUresult result = cuMemAlloc_v2(parts, strtoul(words[1], NULL, 10) << 20);
    printf("result %u\n", result);
    return result != CUDA_SUCCESS;
}
