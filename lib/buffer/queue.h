/* queue.h: the buffers that could make room, in the order in which they are asked.
 *
 * An arena has a set of queues, and so do all the arenas that draw on the same memory, together. A ticket stands in
 * the same queue of both sets, so neither kind of search meets a buffer that is no help to it.
 * Lock: one guards all queues. It comes after a store's, so its holder may only try that. */
#pragma once

#include <sys/queue.h>

#include "lib/base/common.h"

typedef enum {
    WEIR_QUEUE_SPARE,   /* Sides that are larger than their buffers. */
    WEIR_QUEUE_VICTIMS, /* Device sides, least recently used first. */
    WEIR_QUEUE_REFUSED, /* Device sides that failed to spill, and have not been used since. */
    WEIR_QUEUES,
    WEIR_NO_QUEUE = WEIR_QUEUES
} weir_ticket_queue;

typedef enum {
    WEIR_OF_ARENA,
    WEIR_OF_MEMORY,
    WEIR_REACHES
} weir_reach;

typedef struct weir_ticket {
    struct weir_store *store; /* NULL until the ticket is open. */
    weir_ticket_queue queue;
    uint64_t turn; /* See weir_queues_turn. */
    struct weir_queue_set *sets[WEIR_REACHES];
    TAILQ_ENTRY(weir_ticket) links[WEIR_REACHES];
} weir_ticket;

/* These two take the lock themselves, and do nothing the second time. False if the host is out of memory. */
bool weir_ticket_open(weir_ticket *ticket, struct weir_store *store, const weir_arena *arena);
void weir_ticket_close(weir_ticket *ticket);

void weir_queues_lock(void);
void weir_queues_unlock(void);

/* The rest need the lock. */

/* Takes an open ticket out of its queue, and puts it at one end of this one. */
void weir_ticket_move(weir_ticket *ticket, weir_ticket_queue queue, bool to_front);

/* NULL if the queue is empty. */
weir_ticket *weir_queue_first(const weir_arena *arena, weir_reach reach, weir_ticket_queue queue);

/* Tickets that move from now on get this turn or a later one. */
uint64_t weir_queues_turn(void);
