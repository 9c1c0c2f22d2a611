#include "lib/arena/peers.h"

#include "lib/arena/release.h"
#include "lib/backend/backend.h"
#include "lib/base/status.h"
#include "lib/heap/live.h"
#include "lib/stream/streamless.h"
#include "lib/stream/use.h"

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

/* The work is queued whatever has failed. The whole device's lane needs no driver call, and a wait needs no record. */
static void outlast_anyway(weir_block *block, int device, void *stream)
{
    weir_moment moment = {weir_device_lane(device), 0};
    weir_lane_mark(moment.lane, WEIR_ANY_FENCES, &moment.epoch);
    if (!weir_use_add(block, moment))
        weir_driver.stream_synchronize(device, stream);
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
    if (status != WEIR_OK)
        outlast_anyway(block, device, stream);
    weir_block_return(block);
    return status;
}
