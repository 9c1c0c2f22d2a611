/* control.c: the stand-in's lock, counters, injected failures and reports. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/fake/model.h"

enum {
    MAX_FUNCTIONS = 256,
    RESTING_EVENTS = 256,
    RETIRED_EVENTS = 1 << 16
};

fake_machine fake_gpu = {.devices = 1, .capacity = (size_t)16 << 30, .version = 13000};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char violation[400];
static uint64_t calls;

static struct {
    const char *name;
    uint64_t count;
} counters[MAX_FUNCTIONS];

static struct {
    const char *name;
    unsigned countdown;
    unsigned remaining;
    unsigned result;
    unsigned injected;
} failure;

static struct {
    const char *name;
    void (*run)(void);
} hook;

/* So that one suite can run as several drivers, and a program that knows nothing of the stand-in can be tested. */
static __attribute__((constructor)) void read_environment(void)
{
    const char *version = getenv("FAKE_CUDA_VERSION");
    const char *devices = getenv("FAKE_CUDA_DEVICES");
    const char *delay = getenv("FAKE_CUDA_COPY_DELAY");
    fake_gpu.copy_delay = delay ? (unsigned)strtoul(delay, NULL, 10) : 0;
    fake_gpu.speaks = getenv("FAKE_CUDA_SPEAKS") != NULL;
    fake_gpu.version = version ? (int)strtol(version, NULL, 10) : fake_gpu.version;
    fake_gpu.devices = devices ? (int)strtol(devices, NULL, 10) : fake_gpu.devices;
}

void *model_new(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        abort();
    return memory;
}

void *model_make_room(void *array, size_t count, size_t item_bytes)
{
    bool full = (count & (count - 1)) == 0;
    void *moved = full ? realloc(array, (count ? 2 * count : 1) * item_bytes) : array;
    if (!moved)
        abort();
    return moved;
}

void model_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void model_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

void model_report(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!violation[0])
        vsnprintf(violation, sizeof violation, format, arguments);
    va_end(arguments);
    if (fake_gpu.speaks) {
        fprintf(stderr, "the stand-in: %s\n", violation);
        abort();
    }
}

static bool matches(const char *wanted, const char *name)
{
    return !wanted || strcmp(wanted, name) == 0;
}

unsigned model_begin_call(const char *name)
{
    model_lock();
    void (*run)(void) = hook.run;
    if (run && matches(hook.name, name)) {
        model_unlock();
        run();
        model_lock();
    }
    size_t index = 0;
    while (counters[index].name && counters[index].name != name)
        index++;
    counters[index].name = name;
    counters[index].count++;
    calls++;
    if (model_in_callback)
        model_report("%s was called from a stream callback", name);
    model_advance();

    if (failure.remaining == 0 || !matches(failure.name, name) || (failure.countdown > 0 && --failure.countdown > 0))
        return 0;
    failure.remaining--;
    failure.injected++;
    return failure.result;
}

static _Atomic(const char *) last_failed;

void model_end_call(const char *name, bool failed)
{
    if (failed)
        last_failed = name;
    model_unlock();
}

const char *fake_last_failed_call(void)
{
    return last_failed;
}

uint64_t model_calls(void)
{
    return calls;
}

static void *retired[RETIRED_EVENTS];
static uint64_t retirements;
static uint64_t revivals;

void model_retire_event(void *event)
{
    if (retirements - revivals < RETIRED_EVENTS)
        retired[retirements++ % RETIRED_EVENTS] = event;
}

void *model_revive_event(void)
{
    return retirements - revivals > RESTING_EVENTS ? retired[revivals++ % RETIRED_EVENTS] : NULL;
}

void fake_fail(const char *name, unsigned nth, unsigned count, unsigned result)
{
    model_lock();
    failure.name = name;
    failure.countdown = nth;
    failure.remaining = count;
    failure.result = result;
    model_unlock();
}

unsigned fake_failures_injected(void)
{
    model_lock();
    unsigned injected = failure.injected;
    model_unlock();
    return injected;
}

void fake_set_hook(const char *name, void (*run)(void))
{
    model_lock();
    hook.name = name;
    hook.run = run;
    model_unlock();
}

uint64_t fake_call_count(const char *name)
{
    uint64_t count = 0;
    model_lock();
    for (size_t index = 0; counters[index].name; index++)
        count += matches(name, counters[index].name) ? counters[index].count : 0;
    model_unlock();
    return count;
}

const char *fake_first_violation(void)
{
    model_lock();
    bool any = violation[0] != '\0';
    model_unlock();
    return any ? violation : NULL;
}

void fake_clear_violations(void)
{
    model_lock();
    violation[0] = '\0';
    model_unlock();
}
