#include "lib/buffer/queue.h"

#include <search.h>
#include <stdlib.h>

#include "lib/arena/arena.h"

typedef struct weir_queue_set {
    uintptr_t key; /* First, so that a pointer to a key can stand for a set in a search. */
    size_t tickets;
    TAILQ_HEAD(, weir_ticket) queues[WEIR_QUEUES];
} weir_queue_set;

static weir_lock lock;
static void *sets; /* A tree of tsearch. */
static uint64_t next_turn;

void weir_queues_lock(void)
{
    weir_lock_acquire(&lock);
}

void weir_queues_unlock(void)
{
    weir_lock_release(&lock);
}

/* No arena has so low an address. The host's memory is the same whichever device pinned it. */
static uintptr_t key_of(const weir_arena *arena, weir_reach reach)
{
    uintptr_t device = weir_kind_is_on_device(arena->kind) ? (uintptr_t)arena->device : 0;
    return reach == WEIR_OF_ARENA ? (uintptr_t)arena : device * WEIR_KINDS + arena->kind;
}

static int compare_keys(const void *left, const void *right)
{
    uintptr_t a = *(const uintptr_t *)left;
    uintptr_t b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static weir_queue_set *find_set(uintptr_t key)
{
    weir_queue_set **found = tfind(&key, &sets, compare_keys);
    return found ? *found : NULL;
}

static weir_queue_set *add_set(uintptr_t key)
{
    weir_queue_set *set = malloc(sizeof *set);
    if (!set)
        return NULL;
    *set = (weir_queue_set){.key = key};
    for (weir_ticket_queue queue = 0; queue < WEIR_QUEUES; queue++)
        TAILQ_INIT(&set->queues[queue]);
    if (tsearch(set, &sets, compare_keys))
        return set;
    free(set);
    return NULL;
}

static void leave_sets(weir_ticket *ticket)
{
    for (weir_reach reach = 0; reach < WEIR_REACHES; reach++) {
        weir_queue_set *set = ticket->sets[reach];
        if (set && --set->tickets == 0) {
            tdelete(set, &sets, compare_keys);
            free(set);
        }
    }
    *ticket = (weir_ticket){0};
}

bool weir_ticket_open(weir_ticket *ticket, struct weir_store *store, const weir_arena *arena)
{
    if (ticket->store)
        return true;
    *ticket = (weir_ticket){.store = store, .queue = WEIR_NO_QUEUE};
    weir_queues_lock();
    for (weir_reach reach = 0; ticket->store && reach < WEIR_REACHES; reach++) {
        weir_queue_set *set = find_set(key_of(arena, reach));
        ticket->sets[reach] = set ? set : add_set(key_of(arena, reach));
        if (ticket->sets[reach])
            ticket->sets[reach]->tickets++;
        else
            leave_sets(ticket);
    }
    weir_queues_unlock();
    return ticket->store != NULL;
}

void weir_ticket_close(weir_ticket *ticket)
{
    if (!ticket->store)
        return;
    weir_queues_lock();
    weir_ticket_move(ticket, WEIR_NO_QUEUE, false);
    leave_sets(ticket);
    weir_queues_unlock();
}

void weir_ticket_move(weir_ticket *ticket, weir_ticket_queue queue, bool to_front)
{
    for (weir_reach reach = 0; reach < WEIR_REACHES; reach++) {
        weir_queue_set *set = ticket->sets[reach];
        if (ticket->queue != WEIR_NO_QUEUE)
            TAILQ_REMOVE(&set->queues[ticket->queue], ticket, links[reach]);
        if (queue != WEIR_NO_QUEUE && to_front)
            TAILQ_INSERT_HEAD(&set->queues[queue], ticket, links[reach]);
        else if (queue != WEIR_NO_QUEUE)
            TAILQ_INSERT_TAIL(&set->queues[queue], ticket, links[reach]);
    }
    ticket->queue = queue;
    ticket->turn = next_turn++;
}

weir_ticket *weir_queue_first(const weir_arena *arena, weir_reach reach, weir_ticket_queue queue)
{
    const weir_queue_set *set = find_set(key_of(arena, reach));
    return set ? TAILQ_FIRST(&set->queues[queue]) : NULL;
}

uint64_t weir_queues_turn(void)
{
    return next_turn;
}
