/* arenas.c: the exported functions that find, create, trim and destroy arenas. */
#include "lib/api/arguments.h"
#include "lib/api/upstream.h"
#include "lib/arena/arena.h"
#include "lib/arena/handlers.h"
#include "lib/arena/trim.h"
#include "lib/config/sources.h"
#include "lib/debug/quarantine.h"
#include "lib/observe/choices.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/registry.h"

weir_status weir_arena_default(weir_kind kind, int device, weir_arena **arena)
{
    WEIR_REQUIRE(arena);
    return weir_runtime_arena(kind, device, arena);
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

static bool needs_registration(const void *home)
{
    return home && home != WEIR_STREAM_PER_THREAD && home != WEIR_STREAM_LEGACY;
}

/* Registration comes last, since undoing it takes a fence, which can fail too. */
static weir_status open_and_register(weir_scope scope, void *home, const weir_upstream *upstream, weir_arena **opened)
{
    weir_arena *arena;
    WEIR_TRY(weir_proposal_open_arena(weir_proposal_in_force(), scope, home, upstream, &arena));
    weir_status status = upstream ? weir_upstream_begin(arena) : WEIR_OK;
    if (status == WEIR_OK && needs_registration(home))
        status = weir_lane_register(home, false);
    if (status == WEIR_OK) {
        *opened = arena;
    } else {
        arena->creation = (weir_settings){0}; /* Still the caller's. */
        weir_arena_drop_all(arena, true);
        weir_arena_close(arena);
    }
    return status;
}

static weir_status open_named(weir_scope scope, void *home, const weir_upstream *upstream, weir_arena **arena)
{
    weir_arena *sibling;
    WEIR_TRY(weir_runtime_arena((weir_kind)scope.kind, scope.device, &sibling));
    scope.device = sibling->device;
    if (needs_registration(home))
        WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    WEIR_TRY(weir_runtime_refresh());
    WEIR_TRY(weir_runtime_lock());
    weir_status status = open_and_register(scope, home, upstream, arena);
    if (status == WEIR_OK) {
        weir_choices_record_options(&weir_proposal_in_force()->settings, *arena, &sibling->config);
        weir_choices_record_creation(*arena);
    }
    return weir_runtime_unlock(status);
}

static weir_status create(const char *name, weir_kind kind, int device, const char *conf, unsigned flags,
                          void *home_stream, const weir_upstream *upstream, weir_arena **arena)
{
    WEIR_TRY(weir_check_arena_name(name));
    WEIR_TRY(weir_check_kind(kind));
    WEIR_TRY(check_flags(flags, home_stream));

    weir_settings creation = {0};
    void *home = flags & WEIR_ARENA_HOME_STREAM ? weir_stream_handle(home_stream) : NULL;
    weir_status status = upstream ? weir_upstream_add_settings(upstream, kind, name, &creation) : WEIR_OK;
    if (status == WEIR_OK)
        status = weir_settings_read_string(&creation, conf, WEIR_FROM_CREATION, name);
    if (status == WEIR_OK)
        status = open_named((weir_scope){(int)kind, device, name, &creation}, home, upstream, arena);
    if (status != WEIR_OK)
        weir_settings_release(&creation);
    return status;
}

weir_status weir_arena_create(const char *name, weir_kind kind, int device, const char *conf, unsigned flags,
                              void *home_stream, weir_arena **arena)
{
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(arena);
    return create(name, kind, device, conf, flags, home_stream, NULL, arena);
}

weir_status weir_arena_create_over(const char *name, weir_kind kind, int device, const char *conf, unsigned flags,
                                   void *home_stream, const weir_upstream *upstream, weir_arena **arena)
{
    weir_upstream checked;
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(upstream);
    WEIR_REQUIRE(arena);
    WEIR_TRY(weir_upstream_check(upstream, &checked));
    return create(name, kind, device, conf, flags, home_stream, &checked, arena);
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
        return weir_fail(WEIR_ERR_STATE, "a captured graph may still use %s of arena '%s'; destroy the graph first",
                         weir_describe_size(usage.captured_bytes).text, arena->name);
    return WEIR_OK;
}

weir_status weir_arena_destroy(weir_arena *arena)
{
    WEIR_REQUIRE(arena);
    WEIR_TRY(weir_runtime_refresh());
    if (arena->name[0] == '\0')
        return weir_fail(WEIR_ERR_INVALID, "a default arena cannot be destroyed; trim it instead");
    WEIR_TRY(check_unused(arena));
    weir_quarantine_flush(arena);
    WEIR_TRY(weir_arena_empty(arena));
    void *home = atomic_load(&arena->home);
    if (needs_registration(home))
        WEIR_TRY(weir_lane_unregister(home, false));
    WEIR_TRY(weir_runtime_lock());
    weir_choices_record_destruction(arena);
    weir_arena_close(arena);
    return weir_runtime_unlock(WEIR_OK);
}

/* Another thread, such as that of release_after, may have taken the idle memory first and still be in the driver. */
static weir_status end_trim(weir_status status)
{
    weir_ledgers_wait_until_still();
    return status;
}

weir_status weir_arena_trim(weir_arena *arena, size_t keep_bytes, size_t *released)
{
    size_t bytes = 0;
    WEIR_REQUIRE(arena);
    WEIR_TRY(weir_runtime_refresh());
    weir_choices_record_trim(arena, keep_bytes);
    weir_quarantine_flush(arena);
    weir_status status = weir_arena_trim_to(arena, keep_bytes, &bytes);
    if (released)
        *released = bytes;
    return end_trim(status);
}

weir_status weir_trim(void)
{
    WEIR_TRY(weir_runtime_refresh());
    weir_status status = WEIR_OK;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        size_t released = 0;
        if (weir_supply_held(&arena->supply) > 0)
            weir_choices_record_trim(arena, 0);
        weir_quarantine_flush(arena);
        weir_status outcome = weir_arena_trim_to(arena, 0, &released);
        status = outcome == WEIR_OK ? status : outcome;
    }
    return end_trim(status);
}

weir_status weir_out_of_memory_handler_add(weir_out_of_memory_handler *handler, void *context)
{
    WEIR_REQUIRE(handler);
    WEIR_TRY(weir_runtime_check());
    return weir_handlers_add(handler, context);
}

weir_status weir_out_of_memory_handler_remove(weir_out_of_memory_handler *handler, void *context)
{
    WEIR_REQUIRE(handler);
    WEIR_TRY(weir_runtime_check());
    return weir_handlers_remove(handler, context);
}

weir_status weir_arena_info(weir_arena *arena, weir_arena_attributes *attributes)
{
    WEIR_REQUIRE(arena);
    WEIR_REQUIRE(attributes);
    WEIR_TRY(weir_check_struct_size(attributes->struct_size, WEIR_END_OF(weir_arena_attributes, home_stream)));
    if (atomic_load(&arena->home) && weir_runtime_stage() == WEIR_STAGE_RUNNING)
        weir_resets_notice();
    attributes->name = arena->name;
    attributes->kind = arena->kind;
    attributes->device = arena->device;
    void *home = atomic_load(&arena->home);
    attributes->has_home_stream = home != NULL;
    attributes->home_stream = home == WEIR_STREAM_LEGACY ? NULL : home;
    return WEIR_OK;
}
