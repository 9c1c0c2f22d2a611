/* watch.h: tells the labels, the recorder and the checks what happens to blocks. Until one is in use, that costs a
 * load.
 *
 * A `stream` is NULL for a call that takes none. */
#pragma once

#include "lib/arena/arena.h"
#include "weir/trace.h"

/* Never turns off while a block has a label, a trace is open, a check is on or an arena has pooling=off. */
extern WEIR_HIDDEN atomic_bool weir_watching;

WEIR_INLINE bool weir_is_watching(void)
{
    return WEIR_UNLIKELY(atomic_load_explicit(&weir_watching, memory_order_relaxed));
}

/* Before the program sees `ptr`, which is NULL if the request did not fit. */
void weir_watch_allocation(const weir_arena *arena, void *ptr, size_t bytes, size_t alignment, const void *stream);

void weir_watch_claimed(weir_block *block, weir_trace_record type, const void *stream);

/* Between the claim of a block and its release, which then goes unchecked. `type` is a free of either kind. */
WEIR_INLINE void weir_watch_free(weir_block *block, weir_trace_record type, const void *stream)
{
    if (weir_is_watching())
        weir_watch_claimed(block, type, stream);
}

/* In place of that and the release: frees a claimed block through the checks. With `idle`, only its uses hold it back,
 * and nothing can fail. After a failure the block is live again. */
weir_status weir_watch_release(weir_block *block, weir_trace_record type, void *stream, bool idle);

/* Changes the size of a borrowed block as the statistics count it. */
void weir_block_recount(weir_block *block, size_t bytes);

void weir_watch_trim(const weir_arena *arena, size_t keep);

/* Whether the program's code decides an option, so that a replay sets it anyway. Not so for a percentage, whose bytes
 * depend on the machine. */
bool weir_watch_is_replayed(const weir_settings *settings, const weir_option *option, weir_scope scope);

/* Records the other options that were set for a new arena. `base` is what a named one inherits, or NULL. */
void weir_watch_options(const weir_settings *settings, const weir_arena *arena, const weir_arena_config *base);

/* These need the runtime's mutex. They record what the program's code chose, which no file can override. */
void weir_watch_start(const weir_settings *settings);
void weir_watch_change(const weir_settings *before, const weir_settings *after);
void weir_watch_creation(const weir_arena *arena);
void weir_watch_destruction(const weir_arena *arena);
