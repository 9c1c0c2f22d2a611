#include "lib/arena/peers.h"

#include "lib/arena/release.h"
#include "lib/backend/backend.h"
#include "lib/base/status.h"
#include "lib/heap/live.h"

weir_status weir_arena_admit_peers(const weir_arena *arena)
{
    for (int device = 0; arena->config.peer_access && device < weir_driver.device_count; device++) {
        bool possible = device == arena->device;
        if (!possible && weir_driver.enable_peer)
            WEIR_TRY(weir_driver.enable_peer(device, arena->device, &possible));
        if (!possible)
            return weir_fail(WEIR_ERR_UNSUPPORTED,
                             "device %d of the %s backend cannot reach the memory of device %d; turn peer_access off "
                             "and copy instead, or hide the device from the process",
                             device, weir_driver.name, arena->device);
    }
    return WEIR_OK;
}

weir_status weir_note_peer_use(const void *ptr, int device, void *stream)
{
    weir_segment_facts facts;
    if (weir_driver.device_count == 1 || !weir_segment_find((uintptr_t)ptr, &facts) || facts.kind == WEIR_HOST ||
        facts.device == device)
        return WEIR_OK;
    weir_block *block = weir_block_borrow_around((uintptr_t)ptr);
    if (!block)
        return WEIR_OK;
    weir_status status = weir_block_record_use(block, stream);
    weir_block_return(block);
    return status;
}
