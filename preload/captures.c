#include "preload/captures.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "preload/handlers.h"
#include "preload/resets.h"

/* A holder that takes a second is inside a wait, which has begun and so ruins nothing. It may be waiting for work that
 * the capturing thread has yet to launch. */
enum {
    NAP_NANOSECONDS = 100000,
    MOST_NAPS = 10000
};

/* CUDA and HIP agree on these modes. */
enum {
    GLOBAL = 0,
    RELAXED = 2
};

typedef struct capture {
    void *stream;
    const void *thread; /* That began it, or NULL once that has gone. */
    unsigned mode;
    int device;
    struct capture *next;
} capture;

/* Closers and holders each raise their own count and then read the other's, in sequential order, so at least one sees
 * the other. A capture is counted as open before the pool reopens, and until the driver has ended it. */
static atomic_uint closers;
static atomic_uint holders;
atomic_uint preload_open_captures;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static capture *captures;
static pthread_key_t exit_key;
static _Thread_local char this_thread;

bool preload_enter_pool(void)
{
    if (atomic_load(&closers) > 0)
        return false;
    atomic_fetch_add(&holders, 1);
    if (atomic_load(&closers) == 0)
        return true;
    preload_leave_pool();
    return false;
}

bool preload_hold_off_captures(void)
{
    if (!preload_enter_pool())
        return false;
    if (!preload_capture_is_open())
        return true;
    preload_leave_pool();
    return false;
}

void preload_leave_pool(void)
{
    atomic_fetch_sub(&holders, 1);
}

void preload_close_pool(bool patiently)
{
    atomic_fetch_add(&closers, 1);
    for (unsigned naps = 0; atomic_load(&holders) > 0 && (patiently || naps < MOST_NAPS); naps++)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

void preload_reopen_pool(void)
{
    atomic_fetch_sub(&closers, 1);
}

bool preload_capture_forbids_allocation(const preload_vendor *vendor)
{
    unsigned mode = RELAXED;
    if (vendor->exchange_capture_mode(&mode) != PRELOAD_SUCCESS)
        return true;
    vendor->exchange_capture_mode(&(unsigned){mode});
    bool forbids = false;
    pthread_mutex_lock(&mutex);
    for (const capture *open = captures; open && mode != RELAXED; open = open->next)
        forbids |= open->thread == &this_thread ? open->mode != RELAXED : open->mode == GLOBAL && mode == GLOBAL;
    pthread_mutex_unlock(&mutex);
    return forbids;
}

void preload_captures_forbid_nothing(void)
{
    pthread_mutex_lock(&mutex);
    for (capture *open = captures; open; open = open->next)
        open->mode = RELAXED;
    pthread_mutex_unlock(&mutex);
}

static void list(capture *open)
{
    pthread_mutex_lock(&mutex);
    open->next = captures;
    captures = open;
    pthread_mutex_unlock(&mutex);
}

static capture *unlink_capture(capture **link)
{
    capture *taken = *link;
    *link = taken->next;
    return taken;
}

static void discard(capture *ended)
{
    free(ended);
    atomic_fetch_sub(&preload_open_captures, 1);
}

/* A thread's own default stream goes with it, and so does that stream's capture. */
static void note_exit(void *thread)
{
    pthread_mutex_lock(&mutex);
    for (capture **link = &captures; *link;) {
        capture *open = *link;
        if (open->thread == thread && open->stream == WEIR_STREAM_PER_THREAD) {
            discard(unlink_capture(link));
            continue;
        }
        open->thread = open->thread == thread ? NULL : open->thread;
        link = &open->next;
    }
    pthread_mutex_unlock(&mutex);
}

static void create_exit_key(void)
{
    pthread_key_create(&exit_key, note_exit);
}

void preload_captures_forget(int device)
{
    pthread_mutex_lock(&mutex);
    for (capture **link = &captures; *link;) {
        if ((*link)->device == device)
            discard(unlink_capture(link));
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&mutex);
}

static int begin(const preload_call *call, unsigned mode)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const preload_vendor *vendor = preload_vendor_of(call);
    void *stream = preload_stream_of(call, 0);
    capture *open = malloc(sizeof *open);
    if (!open)
        return vendor->fail(PRELOAD_OUT_OF_MEMORY);
    *open = (capture){
        .stream = stream, .thread = &this_thread, .mode = mode, .device = preload_resettable_device(vendor, stream)};
    pthread_once(&once, create_exit_key);
    pthread_setspecific(exit_key, &this_thread);

    preload_close_pool(false);
    atomic_fetch_add(&preload_open_captures, 1);
    int result = preload_forward(call);
    if (result == PRELOAD_SUCCESS)
        list(open);
    else
        discard(open);
    preload_reopen_pool();
    return result;
}

int preload_begin_capture(const preload_call *call)
{
    return begin(call, (unsigned)call->words[1]);
}

int preload_begin_capture_to_graph(const preload_call *call)
{
    return begin(call, (unsigned)call->words[5]);
}

int preload_begin_relaxed_capture(const preload_call *call)
{
    return begin(call, RELAXED);
}

/* Before the driver's call, after which another capture may begin under the same handle. NULL if there is none. */
static capture *unlist(void *stream)
{
    if (!preload_capture_is_open())
        return NULL;
    pthread_mutex_lock(&mutex);
    capture **link = &captures;
    while (*link &&
           ((*link)->stream != stream || (stream == WEIR_STREAM_PER_THREAD && (*link)->thread != &this_thread)))
        link = &(*link)->next;
    capture *found = *link ? unlink_capture(link) : NULL;
    pthread_mutex_unlock(&mutex);
    return found;
}

/* Some failures end the capture and some do not, so the stream is asked. */
int preload_end_capture(const preload_call *call)
{
    void *stream = preload_stream_of(call, 0);
    capture *open = unlist(stream);
    int result = preload_forward(call);
    if (open && result != PRELOAD_SUCCESS && preload_vendor_of(call)->is_capturing(stream))
        list(open);
    else if (open)
        discard(open);
    return result;
}
