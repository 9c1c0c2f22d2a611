#include "lib/debug/options.h"

#include "lib/base/asan.h"
#include "lib/base/nvtx_memory.h"

#define USUAL_QUARANTINE (256 * WEIR_MIB)

weir_debug_options weir_debug;

static size_t unless_auto(size_t chosen, bool wanted, size_t usual)
{
    return chosen != WEIR_AUTO ? chosen : wanted ? usual : 0;
}

void weir_debug_choose(const weir_config *config)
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
}

bool weir_paint_is_direct(const weir_arena *arena)
{
    return arena->kind == WEIR_HOST || weir_driver.device_memtype == WEIR_MEMTYPE_HOST;
}
