/* strand.h: the temporaries that a capture has freed, kept for work that the graph's edges put after them.
 *
 * A strand is a queue of blocks, each freed at a point that comes after the one before, and a cache in which they
 * merge. A request that comes after the cache's point moves the head of the queue there, as far as it comes after that
 * too. So there are about as many strands as branches side by side, and a late block hides no early one. Each block
 * here has one use, the graph's, whose point is that of its free. Lock: that of graph.h, throughout. */
#pragma once

#include "lib/arena/request.h"

typedef struct weir_strand weir_strand;

/* A block whose point is NULL serves only after weir_strands_restart. False if the host is out of memory. */
bool weir_strands_put(weir_strand **strands, weir_block *block);

/* A block for the request that is free at `point`, in no cache, and `*from` is its strand. Otherwise it adds what it
 * found too small to the request's outgrown bytes. */
weir_block *weir_strands_take(weir_strand *strands, weir_request *request, const weir_point *point, weir_strand **from);

/* For another graph, which never runs beside those before it: every block is free at its start. */
void weir_strands_restart(weir_strand **strands);

/* Ends the strands of an arena or, if that is NULL, of all. Gives their blocks as a list, with homes and no uses. */
weir_block *weir_strands_close(weir_strand **strands, const weir_arena *arena);
