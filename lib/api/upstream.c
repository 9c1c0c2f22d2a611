#include "lib/api/upstream.h"

#include <stdio.h>

#include "lib/api/arguments.h"
#include "lib/arena/growth.h"
#include "lib/config/sources.h"

weir_status weir_upstream_check(const weir_upstream *upstream, weir_upstream *checked)
{
    WEIR_TRY(weir_check_struct_size(upstream->struct_size, WEIR_END_OF(weir_upstream, bytes)));
    *checked = *upstream;
    if (upstream->allocate && upstream->release && !upstream->base && upstream->bytes == 0)
        return WEIR_OK;
    if (!upstream->base || upstream->allocate || upstream->release || upstream->forget)
        return weir_fail(WEIR_ERR_INVALID, "an upstream has either allocate and release, or base and bytes");
    uintptr_t base = (uintptr_t)upstream->base;
    size_t padding = -base % WEIR_ALIGNMENT;
    checked->base = (char *)upstream->base + padding;
    checked->bytes = weir_excess(upstream->bytes, padding) & ~(WEIR_ALIGNMENT - 1);
    /* With less, an empty range would lack room for the slabs of most small sizes. */
    if (checked->bytes < 2 * WEIR_GRANULE || upstream->bytes > weir_min(WEIR_MAX_BYTES, UINTPTR_MAX - base))
        return weir_fail(WEIR_ERR_INVALID,
                         "the range has %zu bytes; it needs from 128 KiB to %s, after its first multiple of 256",
                         upstream->bytes, weir_describe_size(WEIR_MAX_BYTES).text);
    return WEIR_OK;
}

weir_status weir_upstream_add_settings(const weir_upstream *upstream, weir_kind kind, const char *name,
                                       weir_settings *creation)
{
    char conf[160] = "growth=segments";
    if (upstream->base)
        snprintf(conf, sizeof conf, "growth=segments,pooling=on,release=off,initial=%zu,limit=%zu%s", upstream->bytes,
                 upstream->bytes, kind == WEIR_DEVICE ? ",headroom=0" : "");
    return weir_settings_read_string(creation, conf, WEIR_FROM_CREATION, name);
}

weir_status weir_upstream_begin(weir_arena *arena)
{
    const weir_arena_config *config = &arena->config;
    size_t range_bytes = arena->supply.origin.upstream.bytes;
    if (config->growth == WEIR_GROWTH_VMM)
        return weir_fail(WEIR_ERR_CONFIG, "arena '%s' has an upstream, so its growth cannot be vmm", arena->name);
    if (range_bytes == 0)
        return WEIR_OK;
    if (config->release || config->initial != range_bytes)
        return weir_fail(WEIR_ERR_CONFIG, "arena '%s' is one fixed range, so release and initial cannot be set for it",
                         arena->name);
    WEIR_TRY(weir_arena_take_initial(arena));
    if (weir_supply_held(&arena->supply) == 0)
        return weir_fail(WEIR_ERR_NO_MEMORY, "the range of %s for arena '%s' counts against %s.limit; raise that",
                         weir_describe_size(range_bytes).text, arena->name, weir_kind_name(arena->kind));
    return WEIR_OK;
}
