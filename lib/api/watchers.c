/* watchers.c: the exported functions that watch an arena's segments. */
#include "lib/api/arguments.h"
#include "lib/arena/arena.h"
#include "lib/runtime/runtime.h"
#include "lib/supply/callback.h"

/* A watcher must not hear of segments that a reset has destroyed. */
static weir_status prepare(void)
{
    if (weir_in_callback())
        return weir_fail(WEIR_ERR_STATE, "a function that supplies or watches segments cannot change the watchers");
    return weir_runtime_refresh();
}

weir_status weir_arena_watch(weir_arena *arena, weir_segment_added *added, weir_segment_removed *removed, void *context)
{
    WEIR_REQUIRE(arena);
    WEIR_REQUIRE(added);
    WEIR_REQUIRE(removed);
    WEIR_TRY(prepare());
    if (weir_arena_maps_pages(arena))
        return weir_fail(WEIR_ERR_UNSUPPORTED,
                         "with growth=vmm an arena has no segments to watch; set growth=segments");
    return weir_watchers_add(&arena->supply.watchers, &arena->supply.segments, added, removed, context);
}

weir_status weir_arena_unwatch(weir_arena *arena, void *context)
{
    WEIR_REQUIRE(arena);
    WEIR_TRY(prepare());
    return weir_watchers_remove(&arena->supply.watchers, &arena->supply.segments, context);
}

weir_status weir_pointer_token(const void *ptr, const void *context, void **token)
{
    weir_segment_facts facts;
    WEIR_REQUIRE(token);
    WEIR_TRY(weir_runtime_check());
    const weir_segment *segment = weir_segment_find((uintptr_t)ptr, &facts);
    if (!segment || !weir_watchers_find_token(&((weir_arena *)facts.owner)->supply.watchers, segment, context, token))
        return weir_fail(WEIR_ERR_NOT_OWNED, "%p is in no arena that has a watcher with this context", ptr);
    return WEIR_OK;
}
