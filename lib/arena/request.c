#include "lib/arena/request.h"

#include "lib/arena/pending.h"

enum {
    SLOT_BATCH = 64
};

weir_request weir_request_for(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment)
{
    weir_shape shape = {.fit = {weir_large_size(bytes), alignment}};
    if (weir_arena_takes_slot(arena, bytes, alignment)) {
        shape.is_slot = true;
        shape.size_class = weir_size_class(weir_round_up(bytes, alignment));
        shape.fit = weir_slab_fit(shape.size_class, false);
    }
    return (weir_request){.arena = arena, .own = weir_arena_own_cache(arena, lane), .bytes = bytes, .shape = shape};
}

/* Idle slots come before a new slab. Otherwise streams that take each other's slots make slabs without end. */
bool weir_request_serve(weir_request *request, bool anywhere)
{
    const weir_shape *shape = &request->shape;
    weir_cache *own = request->own;
    weir_cache *clean = request->arena->clean;
    bool wants_slots = shape->is_slot && own != clean;
    weir_cache_lock_with_clean(own);
    wants_slots = wants_slots && !own->bins[shape->size_class];
    if (wants_slots)
        weir_cache_move_slots(own, clean, shape->size_class, SLOT_BATCH);
    if (!weir_request_accept(request, own, weir_cache_take_shape(own, shape, anywhere)) && own != clean &&
        weir_request_accept(request, clean, weir_cache_take_shape(clean, shape, anywhere)) && wants_slots)
        weir_cache_move_slots(own, clean, shape->size_class, SLOT_BATCH);
    weir_stock_set_offered(weir_stock_of(own), true);
    weir_cache_unlock_with_clean(own);
    return request->ptr != NULL;
}

bool weir_request_serve_ready(weir_request *request)
{
    weir_cache *own = request->own;
    if (request->shape.fit.alignment > WEIR_ALIGNMENT && !request->shape.is_slot)
        return false;
    weir_lock_acquire(&own->lane->lock);
    weir_request_accept(request, own,
                        request->shape.is_slot ? weir_block_pop(&own->bins[request->shape.size_class])
                                               : weir_cache_take_ready(own, request->shape.fit.size));
    weir_lock_release(&own->lane->lock);
    return request->ptr != NULL;
}
