/* graph.h: the graphs that have been captured with weir's blocks in them, and the freed blocks that each holds back.
 *
 * A graph is a lane whose open epoch completes when the graph is gone, so a block names it in an ordinary use. A block
 * with such a use has the flag WEIR_BLOCK_CAPTURED, and never enters a cache: it is parked here.
 * Those that the capture may have again lie in strands, each of which follows one path through the graph.
 * Lock: one inside, which comes before any lane's and is never held across a driver call. */
#pragma once

#include "lib/arena/arena.h"
#include "lib/backend/backend.h"

/* The end of the graph that a capturing stream of `device` is building. Its lane is NULL if the capture has failed.
 * Where the backend cannot tell when a graph is gone, that end never comes. */
weir_status weir_graph_of(void *stream, int device, weir_moment *end);

/* Takes a freed block. Once all its graphs are gone, which may be now, it waits in a cache for its other uses. */
void weir_graph_park(weir_arena *arena, weir_block *block);

/* Takes a freed block whose one use is that of the graph being captured, for work that is captured after `point` to
 * have again. */
void weir_graph_offer(weir_arena *arena, weir_block *block, const weir_capture_point *point);

/* A block that was offered before `point`, or NULL. `use` is the graph's, and is to go with the block. */
weir_block *weir_graph_reuse(weir_use *use, weir_arena *arena, const weir_shape *shape,
                             const weir_capture_point *point);

/* Forgets the blocks of an arena that is dropping its segments. */
void weir_graphs_drop_blocks(weir_arena *arena);

/* Once no arena has any block. A graph that goes later is ignored. */
void weir_graphs_close(void);
