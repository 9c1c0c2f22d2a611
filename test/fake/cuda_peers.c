/* cuda_peers.c: the driver's functions for where devices sit. They are joined in pairs: 0 with 1, 2 with 3, and so on.
 */
#include <stdio.h>

#include "test/fake/cuda_state.h"

/* Access is between two contexts, so a reset of either ends it. */
static struct {
    uint64_t user;
    uint64_t owner;
} links[MODEL_MAX_DEVICES];

bool cuda_are_peers(int device, int other)
{
    return (device ^ other) == 1;
}

static CUresult enable(CUcontext owner)
{
    CUcontext user;
    CUresult result = cuda_current(&user);
    if (result != CUDA_SUCCESS)
        return result;
    if (!owner->active || !cuda_are_peers(user->device, owner->device))
        return owner->active ? CUDA_ERROR_INVALID_DEVICE : CUDA_ERROR_INVALID_CONTEXT;
    bool already = links[user->device].user == user->id && links[user->device].owner == owner->id;
    links[user->device].user = user->id;
    links[user->device].owner = owner->id;
    return already ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *answer, CUdevice device, CUdevice owner)
{
    DRIVER_CALL((*answer = cuda_are_peers(device, owner), CUDA_SUCCESS));
}

CUresult cuCtxEnablePeerAccess(CUcontext owner, unsigned flags)
{
    DRIVER_CALL(owner && flags == 0 ? enable(owner) : CUDA_ERROR_INVALID_VALUE);
}

/* In capitals, as the real driver has it, and in a domain that no real machine has. */
CUresult cuDeviceGetPCIBusId(char *text, int length, CUdevice device)
{
    DRIVER_CALL((snprintf(text, (size_t)length, "FA4E:%02X:00.0", 0xA0U + (unsigned)device), CUDA_SUCCESS));
}
