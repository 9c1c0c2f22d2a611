/* arenas.c: the exported functions that find, create, trim and destroy arenas. */
#include <string.h>

#include "lib/api/arguments.h"
#include "lib/api/runtime.h"
#include "lib/arena/trim.h"
#include "lib/arena/usage.h"
#include "lib/config/sources.h"
#include "lib/stream/registry.h"

weir_status weir_arena_default(weir_kind kind, int device, weir_arena **arena)
{
    WEIR_REQUIRE(arena);
    return weir_runtime_arena(kind, device, arena);
}

static weir_status check_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (length == 0 || length > WEIR_MAX_ARENA_NAME || name[length] != '\0')
        return weir_fail(WEIR_ERR_INVALID, "the arena name '%.80s' is not 1 to %d letters, digits, '_' and '-'", name,
                         WEIR_MAX_ARENA_NAME);
    return WEIR_OK;
}

static weir_status check_flags(unsigned flags, const void *home_stream)
{
    unsigned unknown = flags & ~(unsigned)WEIR_ARENA_HOME_STREAM;
    if (unknown)
        return weir_fail(WEIR_ERR_INVALID, "unknown arena flags 0x%x", unknown);
    if (home_stream && !(flags & WEIR_ARENA_HOME_STREAM))
        return weir_fail(WEIR_ERR_INVALID, "a home stream needs the flag WEIR_ARENA_HOME_STREAM");
    return WEIR_OK;
}

/* It follows its kind's options, except those that would count twice. */
static weir_status read_options(const char *name, weir_kind kind, const char *conf, weir_arena_config *options)
{
    weir_config config;
    WEIR_TRY(weir_runtime_config(&config));
    *options = config.kinds[kind];
    options->limit = WEIR_UNLIMITED;
    options->initial = 0;
    WEIR_TRY(weir_settings_apply(conf, weir_arena_config_set, options));
    return weir_arena_config_check(options, kind, name);
}

static bool needs_registration(const void *home)
{
    return home && home != WEIR_STREAM_PER_THREAD;
}

weir_status weir_arena_create(const char *name, weir_kind kind, int device, const char *conf, unsigned flags,
                              void *home_stream, weir_arena **arena)
{
    weir_arena_config options;
    weir_arena *sibling;
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(arena);
    WEIR_TRY(check_name(name));
    WEIR_TRY(weir_check_kind(kind));
    WEIR_TRY(check_flags(flags, home_stream));
    WEIR_TRY(read_options(name, kind, conf, &options));
    WEIR_TRY(weir_runtime_arena(kind, device, &sibling));

    void *home = flags & WEIR_ARENA_HOME_STREAM ? weir_stream_handle(home_stream) : NULL;
    if (needs_registration(home))
        WEIR_TRY(weir_stream_register(home));
    weir_status status = weir_arena_open(name, kind, sibling->device, &options, sibling->nonblocking, home, arena);
    if (status != WEIR_OK && needs_registration(home))
        weir_stream_unregister(home);
    return status;
}

weir_status weir_arena_find(const char *name, weir_arena **arena)
{
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(arena);
    WEIR_TRY(weir_runtime_check());
    weir_arena *found = weir_arena_visit_named(name);
    if (!found)
        return weir_fail(WEIR_ERR_INVALID, "there is no arena named '%.80s'", name);
    weir_arena_end_visit(found);
    *arena = found;
    return WEIR_OK;
}

static weir_status check_unused(weir_arena *arena)
{
    weir_usage usage = weir_arena_usage(arena);
    if (atomic_load(&arena->buffers) > 0)
        return weir_fail(WEIR_ERR_STATE, "buffers still draw on arena '%s'; destroy them first", arena->name);
    if (usage.allocations != usage.frees)
        return weir_fail(WEIR_ERR_STATE, "arena '%s' still has %zu live blocks (%s); free them first", arena->name,
                         (size_t)(usage.allocations - usage.frees), weir_describe_size(usage.live_bytes).text);
    if (usage.captured_bytes > 0)
        return weir_fail(WEIR_ERR_STATE, "a captured graph may still use %s of arena '%s'; leave it to weir_shutdown",
                         weir_describe_size(usage.captured_bytes).text, arena->name);
    return WEIR_OK;
}

weir_status weir_arena_destroy(weir_arena *arena)
{
    WEIR_REQUIRE(arena);
    WEIR_TRY(weir_runtime_check());
    if (arena->name[0] == '\0')
        return weir_fail(WEIR_ERR_INVALID, "a default arena cannot be destroyed; trim it instead");
    WEIR_TRY(check_unused(arena));
    WEIR_TRY(weir_arena_empty(arena));
    void *home = atomic_load(&arena->home);
    if (needs_registration(home))
        WEIR_TRY(weir_stream_unregister(home));
    weir_arena_close(arena);
    return WEIR_OK;
}

weir_status weir_arena_trim(weir_arena *arena, size_t keep_bytes, size_t *released)
{
    size_t bytes = 0;
    WEIR_REQUIRE(arena);
    WEIR_TRY(weir_runtime_check());
    weir_status status = weir_arena_trim_to(arena, keep_bytes, &bytes);
    if (released)
        *released = bytes;
    return status;
}

weir_status weir_trim(void)
{
    WEIR_TRY(weir_runtime_check());
    return weir_arenas_trim(NULL);
}

weir_status weir_arena_info(weir_arena *arena, weir_arena_attributes *attributes)
{
    WEIR_REQUIRE(arena);
    WEIR_REQUIRE(attributes);
    WEIR_TRY(weir_check_struct_size(attributes->struct_size, WEIR_END_OF(weir_arena_attributes, home_stream)));
    attributes->name = arena->name;
    attributes->kind = arena->kind;
    attributes->device = arena->device;
    void *home = atomic_load(&arena->home);
    attributes->has_home_stream = home != NULL;
    attributes->home_stream = home == WEIR_STREAM_LEGACY ? NULL : home;
    return WEIR_OK;
}
