/* graph.h: the graphs that have been captured with weir's blocks in them, and the freed blocks that they hold back.
 *
 * Graphs come in groups, most of them of one. A group is a lane whose open epoch completes when all its graphs are
 * gone, so a block names it in an ordinary use. Such a block has the flag WEIR_BLOCK_CAPTURED, and when it is freed it
 * is parked with the group, or lies in the group's strands.
 * Lock: one inside, which is never held across a driver call. */
#pragma once

#include "lib/arena/strand.h"

/* A capture in progress, as one call sees it. Its group lasts at least until weir_capture_leave. */
typedef struct {
    struct weir_graph *graph; /* NULL if the capture has failed. */
    uint64_t serial;
    weir_moment end; /* Of its group. */
    weir_ancestry *ancestry;
} weir_capture;

/* Whether a graph's work can have a block that the graph has freed. The host may touch the other kinds at once. */
WEIR_INLINE bool weir_graphs_reuse(const weir_arena *arena)
{
    return arena->kind == WEIR_DEVICE && arena->config.pooling;
}

/* For a capturing stream of `device`. A capture that is new joins the group with this number, or for 0 none. */
weir_status weir_capture_enter(void *stream, int device, uint64_t group, weir_capture *capture);
void weir_capture_leave(const weir_capture *capture);

/* Takes a freed block. Once all its groups are gone, which may be now, it is sent home. */
void weir_graph_park(weir_block *block);

/* Takes a freed block whose one use is that of its own capture, for later work there to have again. */
void weir_capture_offer(const weir_capture *capture, weir_block *block);

/* Serves the request with a block that was offered before the use's point, if it can. */
void weir_capture_reuse(const weir_capture *capture, weir_request *request, weir_use *use);

/* The program says that the group's graphs are gone. Where the driver tells that, this only frees the number. */
void weir_graphs_release(uint64_t group);

/* Forgets the blocks of an arena that is dropping its segments. */
void weir_graphs_drop_blocks(weir_arena *arena);

/* Once no arena has any block. A graph that goes later is ignored. */
void weir_graphs_close(void);
