#include "preload/whereabouts.h"

#include "preload/callers.h"
#include "preload/ipc.h"
#include "preload/pool.h"
#include "preload/resets.h"

preload_whereabouts preload_whereabouts_of(const preload_call *call, size_t word)
{
    const void *ptr = (const void *)call->words[word];
    preload_whereabouts where = {.standing = PRELOAD_DRIVERS};
    if (!preload_still_owns(preload_vendor_of(call), ptr, &where.segment)) {
        where.segment.owner = NULL;
        if (preload_ipc_find(ptr, &where.block) && !preload_sees_segments(call->caller))
            where.standing = PRELOAD_IN_PEERS_BLOCK;
    } else if (!preload_sees_segments(call->caller) && !preload_weir()->in_callback()) { /* As do watchers. */
        bool live = preload_weir()->pointer_block(ptr, &where.block.start, &where.block.bytes) == WEIR_OK;
        where.standing = live ? PRELOAD_IN_BLOCK : PRELOAD_FREED;
    }
    return where;
}
