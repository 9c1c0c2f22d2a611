/* watch.h: tells the labels, the recorder and the checks what happens to blocks. Until one is in use, that costs a
 * load.
 *
 * A `stream` is NULL for a call that takes none. */
#pragma once

#include "lib/arena/arena.h"
#include "lib/trace/recorder.h"

/* Never turns off while a block has a label, a trace is open, a check is on or an arena has pooling=off. */
extern WEIR_HIDDEN atomic_bool weir_watching;

WEIR_INLINE bool weir_is_watching(void)
{
    return WEIR_UNLIKELY(atomic_load_explicit(&weir_watching, memory_order_relaxed));
}

WEIR_INLINE weir_trace_place weir_watch_place(const weir_arena *arena)
{
    return (weir_trace_place){arena->serial, arena->kind, arena->device, arena->name};
}

/* Before the program sees `ptr`, which is NULL if the request did not fit. */
void weir_watch_allocation(const weir_arena *arena, void *ptr, size_t bytes, size_t alignment, const void *stream);

/* Gives a borrowed block the thread's label. It keeps its stack. */
void weir_watch_relabel(weir_block *block);

/* Sets the arenas' hooks but for the rescue, as weir starts. */
void weir_watch_arenas(void);

/* Frees a claimed block through the checks. `type` is a free of either kind. With `idle`, only its uses hold it back,
 * and nothing can fail. After a failure the block is live again. */
weir_status weir_watch_release(weir_block *block, weir_trace_record type, void *stream, bool idle);
