#include "lib/buffer/memory.h"

#include "lib/arena/allocate.h"
#include "lib/arena/free.h"
#include "lib/arena/resize.h"
#include "lib/backend/backend.h"
#include "lib/base/status.h"
#include "lib/observe/handout.h"
#include "lib/observe/watch.h"

weir_status weir_side_memory_allocate(weir_side_memory *memory, weir_arena *arena, weir_lane *lane, size_t bytes)
{
    void *ptr;
    if (!weir_history_reserve(&memory->history, 1))
        return weir_fail_metadata();
    WEIR_TRY(weir_device_bind(arena->device));
    WEIR_TRY(weir_arena_allocate(arena, lane, bytes, WEIR_ALIGNMENT, &ptr));
    memory->ptr = ptr;
    memory->capacity = bytes;

    /* Only this stream is ordered after the block's previous owner. */
    weir_block *block = weir_block_borrow(ptr);
    if (block) {
        weir_history_add(&memory->history, weir_block_last_use(block), WEIR_EVERY_BYTE, true);
        weir_block_return(block);
    }
    return WEIR_OK;
}

weir_status weir_side_memory_settle(const weir_side_memory *memory)
{
    return memory->wrapped ? weir_history_await(&memory->history, WEIR_EVERY_BYTE, true) : WEIR_OK;
}

/* A fence can need host memory too, which a wait for the whole device does not. */
static bool outlast(weir_moment moment)
{
    weir_status status = weir_moment_require(moment);
    if (status == WEIR_ERR_NO_MEMORY && moment.lane->device != WEIR_NO_DEVICE)
        status = weir_driver.device_synchronize(moment.lane->device);
    return status == WEIR_OK;
}

/* With no memory for a record, it waits instead. False if that fails too. */
static bool pass_on_history(weir_block *block, const weir_history *history)
{
    for (size_t index = 0; index < history->count; index++) {
        weir_moment moment = history->entries[index].moment;
        if (!weir_moment_passed(moment) && !weir_use_add(block, moment) && !outlast(moment))
            return false;
    }
    return true;
}

void weir_side_memory_shrink(weir_side_memory *memory, size_t bytes, weir_lane *lane)
{
    weir_block *block = weir_block_borrow(memory->ptr);
    if (!block)
        return;
    if (pass_on_history(block, &memory->history) && weir_block_resize(block, bytes, lane) == WEIR_OK)
        memory->capacity = bytes;
    weir_block_return(block);
}

void weir_side_memory_release(weir_side_memory *memory)
{
    weir_block *block = memory->ptr && !memory->wrapped ? weir_block_claim(memory->ptr) : NULL;
    if (block && !pass_on_history(block, &memory->history))
        weir_block_revive(block); /* A leak is better than an early reuse. */
    else if (block && weir_is_watching())
        weir_watch_release(block, block->uses ? WEIR_TRACE_FREE : WEIR_TRACE_FREE_IDLE, NULL, true);
    else if (block)
        weir_block_free_idle(block);
    weir_side_memory_forget(memory);
}

void weir_side_memory_forget(weir_side_memory *memory)
{
    weir_history_clear(&memory->history);
    *memory = (weir_side_memory){0};
}
