#include "lib/arena/debug.h"

#include "lib/arena/debug_paint.h"
#include "lib/arena/debug_quarantine.h"
#include "lib/arena/release.h"
#include "lib/base/asan.h"
#include "lib/base/nvtx_memory.h"

#define USUAL_QUARANTINE (256 * WEIR_MIB)

weir_debug_options weir_debug;

static size_t unless_auto(size_t chosen, bool wanted, size_t usual)
{
    return chosen != WEIR_AUTO ? chosen : wanted ? usual : 0;
}

bool weir_debug_start(const weir_config *config)
{
    bool annotates = config->debug_annotate != WEIR_ANNOTATE_OFF;
    weir_debug_options next = {.aborts = config->debug_abort,
                               .asan = annotates && weir_asan_is_present(),
                               .asan_early = config->debug_annotate == WEIR_ANNOTATE_EARLY,
                               .sanitizer = annotates && weir_nvtx_memory_attached};
    next.redzone = unless_auto(config->debug_redzone, config->debug || next.sanitizer, WEIR_ALIGNMENT);
    next.quarantine = unless_auto(config->debug_quarantine, config->debug, USUAL_QUARANTINE);
    next.poison = unless_auto(config->debug_poison, config->debug, true);
    next.promises = unless_auto(config->debug_promises, config->debug, true);
    next.guards = next.redzone || next.quarantine || next.poison || next.promises || next.sanitizer;
    weir_debug = next;
    /* The first backtrace loads a library, which a free within a stream callback must not. */
    if (next.guards)
        weir_call_site_note(&(weir_call_site){0});
    return next.guards || next.asan;
}

/* Another thread may only just have queued the painting. */
static void check_live(weir_guard *guard)
{
    weir_moment painted = weir_block_last_use(guard->block);
    if (weir_moment_await(painted, WEIR_ANY_FENCES) == WEIR_OK && weir_moment_passed(painted))
        weir_check_zones(guard);
}

static void check_arena(weir_arena *arena)
{
    if (weir_ledger_read(&arena->ledger).held == 0)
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
