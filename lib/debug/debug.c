#include "lib/debug/debug.h"

#include "lib/arena/free.h"
#include "lib/debug/paint.h"
#include "lib/debug/quarantine.h"

bool weir_debug_start(const weir_config *config)
{
    weir_debug_choose(config);
    /* The first backtrace loads a library, which a free within a stream callback must not. */
    if (weir_debug.guards)
        weir_call_site_note(&(weir_call_site){0});
    return weir_debug.guards || weir_debug.asan;
}

/* Another thread may only just have queued the painting. */
static void check_live(weir_guard *guard)
{
    weir_moment painted = weir_block_last_use(guard->block);
    if (weir_moment_await(painted) == WEIR_OK && weir_moment_passed(painted))
        weir_check_zones(guard);
}

static void check_arena(weir_arena *arena)
{
    if (weir_supply_held(&arena->supply) == 0)
        return;
    weir_quarantine_flush(arena);
    weir_guards_visit_live(arena, check_live);
}

void weir_debug_check_all(void)
{
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));)
        check_arena(arena);
}

void weir_debug_forget(int device, bool intact)
{
    for (weir_arena *arena = NULL; weir_debug.guards && (arena = weir_arena_visit_next(arena));) {
        if (arena->device != device)
            continue;
        if (intact)
            check_arena(arena);
        weir_quarantine_drop(arena);
    }
    if (device != WEIR_NO_DEVICE)
        weir_paint_forget(device, intact);
}

void weir_debug_stop(void)
{
    for (int device = WEIR_NO_DEVICE; device < WEIR_MAX_DEVICES; device++)
        weir_debug_forget(device, true);
}
