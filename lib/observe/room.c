#include "lib/observe/room.h"

#include "lib/arena/collect.h"
#include "lib/observe/survey.h"

/* A request gets one idle block, or a new segment once the idle ones have gone back. Idle bytes between live blocks do
 * not add up. */
size_t weir_largest_request(int device, weir_arena *arena, size_t free_bytes)
{
    weir_survey own = {0};
    for (weir_arena *other = NULL; (other = weir_arena_visit_next(other));) {
        if (other->kind != WEIR_DEVICE || other->device != device)
            continue;
        weir_arena_merge(other->clean, false);
        weir_survey survey = weir_arena_survey(other, false);
        /* What goes back to an upstream may never reach the driver. */
        bool frees_device = other->config.release && weir_origin_is_driver(&other->supply.origin);
        survey.releasable_bytes = frees_device ? survey.releasable_bytes : 0;
        free_bytes += survey.releasable_bytes;
        own = other == arena ? survey : own;
    }
    if (!arena)
        return free_bytes;
    size_t room;
    weir_ledger_tightest(&arena->supply.ledger, &room);
    size_t growth = weir_excess(free_bytes, WEIR_LIVE_OPTION(&arena->config, headroom));
    if (room < weir_excess(growth, own.releasable_bytes))
        growth = room + own.releasable_bytes;
    return weir_max(growth, own.largest_free_bytes);
}
