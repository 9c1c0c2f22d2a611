#include "lib/arena/peers.h"

#include "lib/arena/free.h"
#include "lib/backend/backend.h"
#include "lib/base/status.h"
#include "lib/cache/use.h"
#include "lib/heap/live.h"
#include "lib/stream/fence.h"

/* The work is queued whatever has failed. The whole device's lane needs no driver call, and a wait needs no record. */
static void outlast_anyway(weir_block *block, int device, void *stream)
{
    weir_moment moment = {weir_device_lane(device), 0};
    weir_lane_mark(moment.lane, false, &moment.epoch);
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
