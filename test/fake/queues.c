/* queues.c: queues of work, and how the host and other queues wait for them. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/fake/model.h"

_Thread_local bool model_in_callback;

static model_queue queues[MODEL_MAX_QUEUES];
static int queue_count;
static size_t waiting_work;
static uint64_t last_id;
static uint64_t quiet_until; /* Before this many calls, no queue can move. */

void model_join(model_clock *into, const model_clock *other)
{
    for (int index = 0; index < queue_count; index++) {
        if (other->ticks[index] > into->ticks[index])
            into->ticks[index] = other->ticks[index];
    }
}

bool model_is_reached(const model_clock *clock)
{
    for (int index = 0; index < queue_count; index++) {
        if (queues[index].done < clock->ticks[index])
            return false;
    }
    return true;
}

/* A closed queue's place in the clocks is reused only once the host knows that its work is done. */
model_queue *model_queue_open(int device, bool blocking, bool legacy)
{
    int index = 0;
    while (index < queue_count &&
           (queues[index].open || model_host_clock.ticks[index] < queues[index].clock.ticks[index]))
        index++;
    if (index == MODEL_MAX_QUEUES)
        return NULL;
    queue_count += index == queue_count;
    model_queue *queue = &queues[index];
    uint32_t done = queue->done;
    *queue = (model_queue){.open = true, .blocking = blocking, .legacy = legacy, .device = device, .id = ++last_id};
    queue->done = queue->clock.ticks[index] = done;
    return queue;
}

static void append(model_queue *queue, model_work work)
{
    model_work *entry = model_new(sizeof *entry);
    *entry = work;
    quiet_until = queue->first ? quiet_until : 0;
    *(queue->first ? &queue->last->next : &queue->first) = entry;
    queue->last = entry;
    queue->clock.ticks[queue - queues]++;
    waiting_work++;
}

void model_queue_wait(model_queue *queue, const model_clock *clock)
{
    model_join(&queue->clock, clock);
    if (model_is_reached(clock))
        return;
    model_clock *awaited = model_new(sizeof *awaited);
    *awaited = *clock;
    append(queue, (model_work){.type = MODEL_WAIT, .awaited = awaited});
}

static void synchronize_implicitly(model_queue *queue)
{
    for (int index = 0; (queue->legacy || queue->blocking) && index < queue_count; index++) {
        const model_queue *other = &queues[index];
        if (other->device == queue->device && (queue->legacy ? other->blocking : other->legacy))
            model_queue_wait(queue, &other->clock);
    }
}

model_clock model_queue_now(model_queue *queue)
{
    synchronize_implicitly(queue);
    return queue->clock;
}

model_clock model_device_now(int device)
{
    model_clock clock = {{0}};
    for (int index = 0; index < queue_count; index++) {
        if (device < 0 || queues[index].device == device)
            model_join(&clock, &queues[index].clock);
    }
    return clock;
}

static bool touches_memory(const model_work *work)
{
    return work->type <= MODEL_COPY;
}

static void place(model_queue *queue, model_work work)
{
    append(queue, work);
    int index = (int)(queue - queues);
    if (work.type == MODEL_COPY)
        model_access(work.source, work.bytes, false, index, &queue->clock);
    if (touches_memory(&work))
        model_access(work.address, work.bytes, work.type != MODEL_CHECK, index, &queue->clock);
}

void model_enqueue(model_queue *queue, model_work work)
{
    synchronize_implicitly(queue);
    place(queue, work);
    model_advance();
}

/* A lane adds no order if all of its work comes before `clock` anyway. */
static model_queue *lane_after(int device, const model_clock *clock)
{
    for (int index = 0; index < queue_count; index++) {
        model_queue *lane = &queues[index];
        if (lane->lane && lane->device == device && lane->clock.ticks[index] <= clock->ticks[index])
            return lane;
    }
    model_queue *lane = model_queue_open(device, false, false);
    if (!lane) {
        fputs("the stand-in has no queue left for a graph's branch; synchronise more often\n", stderr);
        abort();
    }
    lane->open = false;
    lane->lane = true;
    return lane;
}

void model_place_after(int device, model_work work, model_clock *clock)
{
    model_queue *lane = lane_after(device, clock);
    model_queue_wait(lane, clock);
    place(lane, work);
    *clock = lane->clock;
}

void model_call_back(void (*function)(void *), void *argument)
{
    bool nested = model_in_callback;
    model_in_callback = true;
    model_unlock();
    function(argument);
    model_lock();
    model_in_callback = nested;
}

static void *call_on_this_thread(void *work)
{
    model_in_callback = true;
    ((const model_work *)work)->callback(((const model_work *)work)->argument);
    return NULL;
}

/* As with the real drivers, a program's callback never runs on one of the program's threads. */
static void call_on_new_thread(void *work)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, call_on_this_thread, work) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}

static void run_callback(model_queue *queue, model_work *work)
{
    queue->running = true;
    if (work->is_the_drivers_own)
        model_call_back(work->callback, work->argument);
    else
        model_call_back(call_on_new_thread, work);
    queue->running = false;
}

static bool is_ready(model_work *work)
{
    if (work->type == MODEL_DELAY && work->due == 0)
        work->due = model_calls() + work->value;
    return (work->type != MODEL_DELAY || work->due <= model_calls()) &&
           (work->type != MODEL_GATE || atomic_load(&work->flags[0]) || atomic_load(&work->flags[1])) &&
           (work->type != MODEL_WAIT || model_is_reached(work->awaited));
}

static bool step(model_queue *queue)
{
    model_work *work = queue->first;
    if (!work || queue->running || !is_ready(work))
        return false;
    if (touches_memory(work))
        model_run_kernel(work, queue->device);
    else if (work->type == MODEL_CALLBACK)
        run_callback(queue, work);
    else if (work->type == MODEL_STORE)
        atomic_store((_Atomic(uint64_t) *)work->address, work->stored);
    queue->first = work->next;
    queue->done++;
    waiting_work--;
    free(work->awaited);
    free(work);
    return true;
}

/* A wait ends only when another queue moves, and a gate or a callback at any time. */
static uint64_t earliest_move(const model_work *work)
{
    return !work || work->type == MODEL_WAIT ? UINT64_MAX : work->type == MODEL_DELAY ? work->due : 0;
}

void model_advance(void)
{
    for (bool moved = !model_in_callback && model_calls() >= quiet_until; moved && waiting_work > 0;) {
        uint64_t earliest = UINT64_MAX;
        moved = false;
        for (int index = 0; index < queue_count; index++) {
            while (step(&queues[index]))
                moved = true;
            uint64_t next = earliest_move(queues[index].first);
            earliest = next < earliest ? next : earliest;
        }
        quiet_until = moved ? 0 : earliest;
        if (moved)
            model_end_graphs();
    }
}

bool model_host_poll(const model_clock *clock)
{
    bool reached = model_is_reached(clock);
    if (reached)
        model_join(&model_host_clock, clock);
    return reached;
}

/* Time passes: whatever holds up the awaited work lets go. */
void model_finish(const model_clock *clock)
{
    while (!model_is_reached(clock)) {
        for (int index = 0; index < queue_count; index++) {
            model_work *work = queues[index].done < clock->ticks[index] ? queues[index].first : NULL;
            if (work && work->type == MODEL_GATE && !atomic_load(&work->flags[0]))
                atomic_store(&work->flags[1], 1);
            else if (work && work->type == MODEL_DELAY)
                work->due = 1;
            else if (work && queues[index].running) {
                model_unlock();
                sched_yield();
                model_lock();
            }
        }
        quiet_until = 0;
        model_advance();
    }
}

void model_host_wait(const model_clock *clock)
{
    model_finish(clock);
    model_join(&model_host_clock, clock);
}
