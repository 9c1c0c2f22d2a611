/* ancestry.h: which nodes of a graph that is being captured come before which.
 *
 * A stream's handle proves no order in a capture, since it can pass to another branch. The graph's edges do. Its nodes
 * are sorted into chains, each ordered by those edges, and a point is a vector clock over the chains. The driver is
 * asked about each node once.
 * Lock: a mutex in each ancestry, held across driver calls that do not wait. Points belong to their callers. */
#pragma once

#include "lib/backend/backend.h"

typedef struct weir_ancestry weir_ancestry;

/* Release it with free(). */
typedef struct {
    size_t width;
    uint32_t reached[]; /* How many nodes of each chain come before it. */
} weir_point;

/* NULL if the host is out of memory. */
weir_ancestry *weir_ancestry_create(void);
void weir_ancestry_destroy(weir_ancestry *ancestry);

typedef enum {
    WEIR_BEFORE_NEXT_WORK, /* What is sure to be done when the stream's next work starts. */
    WEIR_AFTER_ALL_WORK    /* All the stream's work so far. The next kernel may be allowed to overlap some. */
} weir_side_of_work;

/* Where a capturing stream is. NULL if the driver cannot tell, the graph is too wide, or anything fails. */
weir_point *weir_ancestry_locate(weir_ancestry *ancestry, int device, void *stream, weir_side_of_work side);

/* In these two, NULL is the start of the graph. */
bool weir_point_precedes(const weir_point *earlier, const weir_point *later);

/* Moves a point on to the first that comes after `other` too. False, with nothing changed, if out of host memory. */
bool weir_point_join(weir_point **point, const weir_point *other);
