#include "lib/arena/handlers.h"

#include "lib/base/status.h"

enum {
    MAX_HANDLERS = 32
};

/* A slot is vacant once it has no function and no callers. */
typedef struct {
    weir_out_of_memory_handler *function;
    void *context;
    unsigned callers;
    uint64_t additions; /* Tells a later tenant of the slot from this one. */
} handler;

static weir_lock lock;
static handler handlers[MAX_HANDLERS];
static _Thread_local handler *running;

static handler *find_locked(weir_out_of_memory_handler *function, const void *context)
{
    for (handler *slot = handlers; slot < handlers + MAX_HANDLERS; slot++) {
        if (slot->function == function && (function ? slot->context == context : slot->callers == 0))
            return slot;
    }
    return NULL;
}

weir_status weir_handlers_add(weir_out_of_memory_handler *function, void *context)
{
    weir_lock_acquire(&lock);
    bool known = find_locked(function, context) != NULL;
    handler *slot = known ? NULL : find_locked(NULL, NULL);
    if (slot)
        *slot = (handler){function, context, 0, slot->additions + 1};
    weir_lock_release(&lock);
    if (known)
        return weir_fail(WEIR_ERR_INVALID, "this handler has been added with this context already");
    return slot ? WEIR_OK : weir_fail(WEIR_ERR_STATE, "there are %d handlers already; remove one", MAX_HANDLERS);
}

weir_status weir_handlers_remove(weir_out_of_memory_handler *function, void *context)
{
    weir_lock_acquire(&lock);
    handler *slot = find_locked(function, context);
    if (slot) {
        slot->function = NULL;
        uint64_t additions = slot->additions;
        for (unsigned round = 0; slot->additions == additions && slot->callers > (running == slot);) {
            weir_lock_release(&lock);
            weir_back_off(&round);
            weir_lock_acquire(&lock);
        }
    }
    weir_lock_release(&lock);
    return slot ? WEIR_OK : weir_fail(WEIR_ERR_INVALID, "this handler has not been added with this context");
}

bool weir_handler_is_running(void)
{
    return running != NULL;
}

bool weir_handlers_call(const weir_arena *arena, size_t bytes)
{
    bool retry = false;
    if (running)
        return false;
    for (handler *slot = handlers; slot < handlers + MAX_HANDLERS; slot++) {
        weir_lock_acquire(&lock);
        handler copy = *slot;
        slot->callers += copy.function != NULL;
        weir_lock_release(&lock);
        if (!copy.function)
            continue;
        running = slot;
        retry |= copy.function(arena->kind, arena->device, bytes, copy.context);
        running = NULL;
        weir_lock_acquire(&lock);
        slot->callers--;
        weir_lock_release(&lock);
    }
    return retry;
}
