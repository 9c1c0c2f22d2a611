/* calls.h: what an allocation, a free and a resize do while the checks are on. A `stream` is NULL for none.
 *
 * Nothing is queued on a capturing stream, so a block that is allocated, freed or used on one goes unchecked. */
#pragma once

#include "lib/debug/guard.h"
#include "lib/debug/options.h"

/* As weir_arena_place, while blocks are guarded. */
weir_status weir_debug_place(weir_arena *arena, weir_lane *lane, size_t bytes, size_t alignment, void **ptr);

/* Shows the tools a new block, which the caller has borrowed. */
void weir_debug_show(weir_block *block);

/* Forbids bytes that a free or a resize takes from the block, unless queued work may still use them. */
void weir_debug_hide(const weir_block *block, uintptr_t start, size_t bytes, const void *stream, bool idle);

/* Frees a claimed block into the quarantine. False if it must be freed in the usual way. */
bool weir_debug_keep(weir_block *block, void *stream, bool idle);

/* Readies a claimed block for that. The caller frees the record, if any, or gives it back if the free fails. */
weir_guard *weir_debug_unguard(weir_block *block, const void *stream, bool idle);
void weir_debug_reguard(weir_block *block, weir_guard *guard);

/* Reports a second free of a block that weir still keeps. */
void weir_debug_explain(const void *ptr);

/* The red zones can move only once the block's work is done, so this waits for it. */
weir_status weir_debug_resize(weir_block *block, size_t bytes, weir_lane *lane);

/* For a borrowed block. */
size_t weir_debug_usable_size(const weir_block *block);
