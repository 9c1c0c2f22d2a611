#include "preload/peers.h"

#include "preload/handlers.h"
#include "preload/pool.h"

static atomic_bool enabled;
static atomic_bool enabled_unasked;

bool preload_has_peers(void)
{
    return atomic_load(&enabled);
}

bool preload_admit_peer(int device, int owner)
{
    atomic_store(&enabled, true);
    atomic_store(&enabled_unasked, true);
    return preload_weir()->enable_peer(device, owner) == WEIR_OK;
}

int preload_enable_peers(const preload_call *call)
{
    atomic_store(&enabled, true);
    int result = preload_retry(call);
    if (result != PRELOAD_PEER_ACCESS_ALREADY_ENABLED || !atomic_load(&enabled_unasked))
        return result;
    preload_vendor_of(call)->clear_error();
    return PRELOAD_SUCCESS;
}
