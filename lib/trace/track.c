#include "lib/trace/track.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/lock.h"
#include "lib/base/output.h"
#include "lib/trace/file.h"

enum {
    /* The file is written at the first call after this long. */
    WRITE_NANOSECONDS = 10 * 1000 * 1000,
    CLOCK_TRIALS = 64
};

/* Every call reads these, and few change them. */
_Alignas(WEIR_TRACK_SPACING) atomic_bool weir_recording;
uint64_t weir_trace_serial;
static atomic_bool several_tracks;
static bool clock_is_fine;
static uint64_t began;
static _Atomic uint64_t next_write;

static _Alignas(WEIR_TRACK_SPACING) _Atomic uint64_t shared_clock;
static weir_track tracks[WEIR_TRACE_TRACKS];

static _Alignas(WEIR_TRACK_SPACING) atomic_uintptr_t file_holder; /* The lock of what follows. */
static weir_trace_file file;
static bool is_open;
static weir_path pattern;
static uint64_t taken_for_fork;

/* Its address stands for the thread in a lock. */
static _Thread_local struct own {
    uint32_t id;
    uint32_t track;
} own;

WEIR_INLINE uint64_t nanoseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* If one thread never reads the same time twice, then neither do two that wait for each other. */
static bool clock_never_repeats(void)
{
    uint64_t last = 0;
    for (unsigned trial = 0; trial < CLOCK_TRIALS; trial++) {
        uint64_t now = nanoseconds_on(CLOCK_MONOTONIC);
        if (now == last)
            return false;
        last = now;
    }
    return true;
}

/* One track is in order by itself, so the cheap clock will do. It is never ahead of the precise one. */
WEIR_INLINE uint64_t read_clock(void)
{
    if (!atomic_load_explicit(&several_tracks, memory_order_relaxed))
        return nanoseconds_on(CLOCK_MONOTONIC_COARSE) - began;
    uint64_t now = nanoseconds_on(CLOCK_MONOTONIC) - began + 1;
    if (WEIR_LIKELY(clock_is_fine))
        return now;
    uint64_t last = atomic_load(&shared_clock);
    while (!atomic_compare_exchange_weak(&shared_clock, &last, weir_max(now, last + 1)))
        continue;
    return weir_max(now, last + 1);
}

WEIR_INLINE bool try_lock(atomic_uintptr_t *holder, const struct own *thread)
{
    return atomic_compare_exchange_strong_explicit(holder, &(uintptr_t){0}, (uintptr_t)thread, memory_order_acquire,
                                                   memory_order_relaxed);
}

WEIR_INLINE void unlock(atomic_uintptr_t *holder)
{
    atomic_store_explicit(holder, 0, memory_order_release);
}

static bool is_mine(atomic_uintptr_t *holder)
{
    return atomic_load_explicit(holder, memory_order_relaxed) == (uintptr_t)&own;
}

/* False if this thread has it already: a signal's handler has interrupted a record, and calls weir or exit. */
static bool lock(atomic_uintptr_t *holder)
{
    if (is_mine(holder))
        return false;
    for (unsigned round = 0; atomic_load_explicit(holder, memory_order_relaxed) || !try_lock(holder, &own);)
        weir_back_off(&round);
    return true;
}

/* Returns a bit for each that the thread did not have already. */
static uint64_t take_all(void)
{
    uint64_t taken = 0;
    for (size_t index = 0; index < WEIR_TRACE_TRACKS; index++)
        taken |= (uint64_t)lock(&tracks[index].holder) << index;
    return taken;
}

static void leave_all(uint64_t taken)
{
    for (; taken; taken &= taken - 1)
        unlock(&tracks[__builtin_ctzll(taken)].holder);
}

/* With the file's lock, a system call must neither end the thread nor change its errno. */
typedef struct {
    int cancel_state;
    int saved_errno;
} shelter;

static shelter enter_shelter(void)
{
    shelter entered = {.saved_errno = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &entered.cancel_state);
    lock(&file_holder);
    return entered;
}

static void leave_shelter(shelter entered)
{
    unlock(&file_holder);
    pthread_setcancelstate(entered.cancel_state, NULL);
    errno = entered.saved_errno;
}

static void abandon_file(bool inherited)
{
    atomic_store(&weir_recording, false);
    if (is_open)
        weir_trace_file_abandon(&file, inherited);
    is_open = false;
}

static void give_up(void)
{
    weir_say("the trace %s ends here: %s", file.name, file.trouble);
    abandon_file(false);
}

/* It writes every track, so a thread that has gone quiet keeps nothing back. */
static WEIR_NOINLINE bool write_round(weir_track *track)
{
    atomic_store(&next_write, track->told.clock + WRITE_NANOSECONDS);
    shelter entered = enter_shelter();
    if (weir_is_recording() && !weir_trace_file_write(&file, track->told.clock))
        give_up();
    if (weir_is_recording()) {
        weir_trace_file_rewind(&file, (size_t)(track - tracks));
        track->cursor = track->window;
    }
    leave_shelter(entered);
    return weir_is_recording();
}

static WEIR_NOINLINE weir_track *take_another(void)
{
    if (is_mine(&tracks[own.track].holder))
        return NULL;
    atomic_store(&several_tracks, true);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (unsigned round = 0;;) {
        own.track = (own.track + 1) % WEIR_TRACE_TRACKS;
        atomic_uintptr_t *holder = &tracks[own.track].holder;
        if (!atomic_load_explicit(holder, memory_order_relaxed) && try_lock(holder, &own))
            break;
        if (own.track == 0)
            weir_back_off(&round);
    }
    pthread_setcancelstate(cancel_state, NULL);
    return &tracks[own.track];
}

weir_track *weir_track_take(void)
{
    if (!weir_is_recording())
        return NULL;
    struct own *thread = &own;
    __asm__("" : "+r"(thread)); /* Or a shared library would look the address up again at each use. */
    weir_track *track = &tracks[thread->track];
    if (WEIR_UNLIKELY(!try_lock(&track->holder, thread)) && !(track = take_another()))
        return NULL;
    if (WEIR_UNLIKELY(!weir_is_recording()) ||
        (WEIR_UNLIKELY(track->cursor - track->window > WEIR_WINDOW_BYTES - WEIR_ROOM_FOR_A_CALL) &&
         !write_round(track))) {
        unlock(&track->holder);
        return NULL;
    }
    uint64_t clock = read_clock();
    if (clock > track->told.clock) {
        track->cursor = weir_put_number(weir_track_begin(track, WEIR_TRACE_CLOCK), clock - track->told.clock);
        track->told.clock = clock;
    }
    if (WEIR_UNLIKELY(thread->id == 0))
        thread->id = (uint32_t)syscall(SYS_gettid);
    weir_track_tell(track, WEIR_TRACE_THREAD, &track->told.thread, thread->id);
    return track;
}

void weir_track_leave(weir_track *track, bool urgent)
{
    atomic_store_explicit(&track->extent->bytes, (uint64_t)(track->cursor - track->window), memory_order_release);
    if (WEIR_UNLIKELY(urgent || track->told.clock >= atomic_load_explicit(&next_write, memory_order_relaxed)))
        write_round(track);
    unlock(&track->holder);
}

void weir_recorder_before_fork(void)
{
    taken_for_fork = take_all();
}

/* The tail is shared, so the child must not write a byte. */
void weir_recorder_after_fork(bool in_child)
{
    if (in_child) {
        abandon_file(true);
        weir_tail_unmap(&file.tail_file);
        own.id = 0;
    }
    leave_all(taken_for_fork);
}

static void pause_file(void)
{
    if (weir_is_recording() && !(weir_trace_file_write(&file, read_clock()) && weir_trace_file_pause(&file)))
        give_up();
    atomic_store(&weir_recording, false);
}

static void end_file(void)
{
    pause_file();
    if (is_open && !weir_trace_file_end(&file))
        give_up();
    abandon_file(false);
    weir_tail_unmap(&file.tail_file);
}

static weir_status open_file(const weir_config *config)
{
    end_file();
    if (config->trace.text[0] == '\0')
        return WEIR_OK;
    WEIR_TRY(weir_trace_file_open(&file, config->trace.text));
    for (size_t index = 0; index < WEIR_TRACE_TRACKS; index++)
        tracks[index].told = (weir_told){0};
    weir_trace_serial++;
    pattern = config->trace;
    clock_is_fine = clock_never_repeats();
    began = nanoseconds_on(CLOCK_MONOTONIC_COARSE);
    atomic_store(&shared_clock, 0);
    is_open = true;
    return WEIR_OK;
}

static void begin_recording(void)
{
    /* A tail counts only for a file that has its header. */
    if (!weir_trace_file_resume(&file) || !weir_trace_file_write(&file, 0)) {
        give_up();
        return;
    }
    for (size_t index = 0; index < WEIR_TRACE_TRACKS; index++) {
        tracks[index].cursor = tracks[index].window = file.tail->windows[index];
        tracks[index].extent = &file.tail->extents[index];
    }
    atomic_store(&next_write, read_clock() + WRITE_NANOSECONDS);
    atomic_store(&weir_recording, true);
}

weir_status weir_tracks_start(const weir_config *config, bool *resumed)
{
    *resumed = false;
    if (is_mine(&tracks[own.track].holder))
        return WEIR_OK;
    uint64_t taken = take_all();
    shelter entered = enter_shelter();
    pause_file();
    *resumed = is_open && strcmp(pattern.text, config->trace.text) == 0 && weir_trace_file_can_go_on(&file);
    weir_status status = *resumed ? WEIR_OK : open_file(config);
    if (is_open)
        begin_recording();
    leave_shelter(entered);
    leave_all(taken);
    return status;
}

/* A signal's handler may have called exit in the middle of this thread's record, which is then left out. In the middle
 * of its write, the file is in no state to be finished, and keeps its tail. */
static void finish(void (*step)(void))
{
    if (is_mine(&file_holder))
        return;
    uint64_t taken = take_all();
    shelter entered = enter_shelter();
    step();
    leave_shelter(entered);
    leave_all(taken);
}

void weir_recorder_pause(void)
{
    finish(pause_file);
}

void weir_recorder_end(void)
{
    finish(end_file);
}
