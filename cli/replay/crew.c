#include "cli/replay/crew.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/command.h"
#include "cli/replay/figures.h"

enum {
    DRIFT_SHARE = 16,
    NO_CALL = STRETCH_MOST_CALLS
};

typedef struct {
    uint64_t bytes;
    size_t next_user; /* One more than the index of the last planned call on the slot. */
} slot_plan;

/* Calls are numbered from the start of the stretch. */
typedef struct {
    uint32_t awaited;
    uint32_t next; /* Of the same worker. */
    atomic_bool done;
} task;

typedef struct {
    crew *crew;
    pthread_t thread;
    sem_t start;
    uint32_t first_task;
    uint32_t *last_link;
    /* By kind: what its calls in this stretch have added to the live bytes, in the end and at most. */
    int64_t added[KIND_COUNT];
    int64_t most_added[KIND_COUNT];
} worker;

struct crew {
    stretch *shared;
    size_t size;
    size_t first;
    bool stopping;
    sem_t finished;
    slot_plan *slots;
    uint64_t live[KIND_COUNT];
    worker workers[CREW_MOST_THREADS];
    task tasks[STRETCH_MOST_CALLS];
};

static void take_token(sem_t *tokens)
{
    while (sem_wait(tokens) != 0)
        continue;
}

/* False if another call has failed, since the awaited one may then never come. */
static bool await_turn(crew *self, uint32_t awaited)
{
    while (!atomic_load_explicit(&self->shared->failed, memory_order_relaxed)) {
        if (awaited == NO_CALL || atomic_load_explicit(&self->tasks[awaited].done, memory_order_acquire))
            return true;
        sched_yield();
    }
    return false;
}

static void *work(void *argument)
{
    worker *me = argument;
    crew *self = me->crew;
    for (take_token(&me->start); !self->stopping; take_token(&me->start)) {
        for (uint32_t number = me->first_task; number != NO_CALL; number = self->tasks[number].next) {
            if (!await_turn(self, self->tasks[number].awaited) || !stretch_step(self->shared, self->first + number))
                break;
            atomic_store_explicit(&self->tasks[number].done, true, memory_order_release);
        }
        sem_post(&self->finished);
    }
    return NULL;
}

static bool names_a_slot(const trace_call *call)
{
    return call->action != TRACE_FAILURE && call->action != TRACE_SYNCHRONIZE && call->action != TRACE_WAIT &&
           call->action < TRACE_TRIM;
}

/* `highest` is the most that can be live, by kind, if every worker is at its own highest at once. */
static bool admit(crew *self, worker *owner, size_t index, uint64_t highest[KIND_COUNT])
{
    const trace *played = self->shared->played;
    const trace_call *call = &played->calls[index];
    slot_plan *slot = &self->slots[call->slot];
    weir_kind kind = played->arenas[call->arena].kind;
    uint64_t bytes = call->action == TRACE_FREE || call->action == TRACE_FREE_IDLE ? 0 : call->bytes;
    int64_t change = call->action == TRACE_USE ? 0 : (int64_t)(bytes - slot->bytes);
    int64_t rise = owner->added[kind] + change - owner->most_added[kind];
    if (rise > 0) {
        uint64_t peak = played->peak_live_bytes[kind];
        highest[kind] += (uint64_t)rise;
        if (highest[kind] > peak + peak / DRIFT_SHARE && index > self->first)
            return false;
        owner->most_added[kind] += rise;
    }
    owner->added[kind] += change;
    self->live[kind] += (uint64_t)change;
    if (slot->next_user > self->first)
        self->tasks[index - self->first].awaited = (uint32_t)(slot->next_user - 1 - self->first);
    *slot = (slot_plan){slot->bytes + (uint64_t)change, index + 1};
    return true;
}

static void clear_plan(crew *self, size_t first)
{
    self->first = first;
    if (first == 0) {
        memset(self->slots, 0, self->shared->played->slot_count * sizeof *self->slots);
        memset(self->live, 0, sizeof self->live);
    }
    for (worker *each = self->workers; each < self->workers + self->size; each++) {
        each->first_task = NO_CALL;
        each->last_link = &each->first_task;
        memset(each->added, 0, sizeof each->added);
        memset(each->most_added, 0, sizeof each->most_added);
    }
}

size_t crew_plan(crew *self, size_t first)
{
    const trace *played = self->shared->played;
    uint64_t highest[KIND_COUNT];
    clear_plan(self, first);
    memcpy(highest, self->live, sizeof highest);
    uint32_t number = 0;
    for (; number < STRETCH_MOST_CALLS && first + number < played->call_count; number++) {
        const trace_call *call = &played->calls[first + number];
        if (number > 0 && (trace_action_stands_alone(call->action) || trace_action_stands_alone(call[-1].action)))
            break;
        worker *owner = &self->workers[call->thread % CREW_MOST_THREADS];
        self->tasks[number] = (task){.awaited = NO_CALL, .next = NO_CALL};
        if (names_a_slot(call) && !admit(self, owner, first + number, highest))
            break;
        *owner->last_link = number;
        owner->last_link = &self->tasks[number].next;
    }
    return first + number;
}

void crew_play(crew *self)
{
    size_t busy = 0;
    for (worker *each = self->workers; each < self->workers + self->size; each++) {
        if (each->first_task != NO_CALL) {
            sem_post(&each->start);
            busy++;
        }
    }
    for (; busy > 0; busy--)
        take_token(&self->finished);
}

crew *crew_start(stretch *shared)
{
    crew *self = zeroed_array(1, sizeof *self);
    self->shared = shared;
    self->slots = zeroed_array(shared->played->slot_count, sizeof *self->slots);
    sem_init(&self->finished, 0, 0);
    for (; self->size < shared->played->thread_count && self->size < CREW_MOST_THREADS; self->size++) {
        worker *added = &self->workers[self->size];
        added->crew = self;
        sem_init(&added->start, 0, 0);
        int error = pthread_create(&added->thread, NULL, work, added);
        if (error) {
            command_say("cannot start thread %zu: %s; leave out --threads", self->size + 1, strerror(error));
            crew_stop(self);
            return NULL;
        }
    }
    return self;
}

size_t crew_size(const crew *self)
{
    return self->size;
}

void crew_stop(crew *self)
{
    self->stopping = true;
    for (worker *each = self->workers; each < self->workers + self->size; each++) {
        sem_post(&each->start);
        pthread_join(each->thread, NULL);
        sem_destroy(&each->start);
    }
    sem_destroy(&self->finished);
    free(self->slots);
    free(self);
}
