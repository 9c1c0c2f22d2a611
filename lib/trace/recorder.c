#include "lib/trace/recorder.h"

#include <endian.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/lock.h"
#include "lib/base/output.h"
#include "lib/trace/file.h"
#include "lib/trace/label.h"

enum {
    /* More than one call can write, with every record that may have to come before it. */
    ROOM_FOR_A_CALL = 1024,
    /* The file is written at the first call after this long. */
    FLUSH_MILLISECONDS = 10,
    LEAST_PAUSES = 16,
    MOST_PAUSES = 1024
};

/* Every thread reads the first, and waiting threads the second, so neither shares a line with what a record writes. */
_Alignas(WEIR_CACHE_LINE) atomic_bool weir_recording;
static _Alignas(WEIR_CACHE_LINE) atomic_uintptr_t holder; /* The lock: a thread, or 0. */

static _Alignas(WEIR_CACHE_LINE) weir_trace_file file;
static bool is_open;
static volatile sig_atomic_t file_is_changing;
static bool locked_for_fork;
static weir_path pattern;
static uint64_t began;
static uint64_t flush_time; /* As `told.time`. */
static _Thread_local uint64_t own_thread;

/* What the records so far have set. */
static _Alignas(WEIR_CACHE_LINE) struct {
    uint64_t thread;
    uint64_t time;
    uint64_t stream;
    uint64_t label;
    uint64_t place;
    uint32_t labels_named;
} told;

/* The precise clock alone would take half the time that a record may. */
static uint64_t milliseconds_now(void)
{
    return weir_milliseconds_on(CLOCK_MONOTONIC_COARSE);
}

static WEIR_NOINLINE unsigned char *put_long_number(unsigned char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (unsigned char)(number | 0x80);
    *at = (unsigned char)number;
    return at + 1;
}

/* Sizes vary in length, and a loop would be mispredicted. This spreads 56 bits over a word, whose spare bytes are 0. */
WEIR_INLINE unsigned char *put_number(unsigned char *at, uint64_t number)
{
    if (WEIR_UNLIKELY(number >> 56))
        return put_long_number(at, number);
    unsigned more = weir_log2(number | 1) / 7;
    uint64_t word = (number & 0x000000000FFFFFFF) | (number & 0x00FFFFFFF0000000) << 4;
    word = (word & 0x00003FFF00003FFF) | (word & 0x0FFFC0000FFFC000) << 2;
    word = (word & 0x007F007F007F007F) | (word & 0x3F803F803F803F80) << 1;
    word = htole64(word | (0x8080808080808080 & ((UINT64_C(1) << 8 * more) - 1)));
    memcpy(at, &word, sizeof word);
    return at + more + 1;
}

static unsigned char *put_text(unsigned char *at, const char *text)
{
    return mempcpy(put_number(at, strlen(text)), text, strlen(text));
}

WEIR_INLINE unsigned char *put_device(unsigned char *at, int device)
{
    return put_number(at, (unsigned)(device + 1));
}

/* Where a record's fields go. */
WEIR_INLINE unsigned char *fields(void)
{
    return file.cursor + 1;
}

/* The type is written last, so a process that dies in the middle of a record leaves a zero there. */
WEIR_INLINE void commit(weir_trace_record type, unsigned char *end)
{
    atomic_signal_fence(memory_order_release);
    *file.cursor = (unsigned char)type;
    file.cursor = end;
}

WEIR_INLINE void tell(weir_trace_record type, uint64_t *known, uint64_t value)
{
    if (WEIR_UNLIKELY(*known != value)) {
        *known = value;
        commit(type, put_number(fields(), value));
    }
}

/* The system calls below must neither end the thread while it has the lock, nor change its errno. Only
 * outside a shelter is the file in a state that an exit from a signal's handler can finish. */
typedef struct {
    sig_atomic_t was_changing;
    int cancel_state;
    int saved_errno;
} shelter;

static shelter enter_shelter(void)
{
    shelter entered = {.was_changing = file_is_changing, .saved_errno = errno};
    file_is_changing = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &entered.cancel_state);
    return entered;
}

static void leave_shelter(shelter entered)
{
    pthread_setcancelstate(entered.cancel_state, NULL);
    errno = entered.saved_errno;
    file_is_changing = entered.was_changing;
}

WEIR_INLINE bool try_lock(void)
{
    return atomic_compare_exchange_strong_explicit(&holder, &(uintptr_t){0}, (uintptr_t)pthread_self(),
                                                   memory_order_acquire, memory_order_relaxed);
}

WEIR_INLINE void unlock(void)
{
    atomic_store_explicit(&holder, 0, memory_order_release);
}

/* False if this thread has it already: a signal's handler has interrupted a record, and calls weir or exit. Looking
 * ever less often lets the holder write many records before the lines move to another processor. */
static WEIR_NOINLINE bool lock(void)
{
    if (atomic_load_explicit(&holder, memory_order_relaxed) == (uintptr_t)pthread_self())
        return false;
    for (unsigned pauses = LEAST_PAUSES; pauses <= MOST_PAUSES; pauses *= 2) {
        for (unsigned pause = 0; pause < pauses; pause++)
            weir_relax_processor();
        if (try_lock())
            return true;
    }
    for (unsigned round = 0; atomic_load_explicit(&holder, memory_order_relaxed) || !try_lock();)
        weir_back_off(&round);
    return true;
}

static void close_file(bool inherited)
{
    atomic_store(&weir_recording, false);
    if (is_open)
        weir_trace_file_close(&file, inherited);
    is_open = false;
}

static void give_up(void)
{
    weir_say("the trace %s ends here: %s", file.name, file.trouble);
    close_file(false);
}

static WEIR_NOINLINE bool advance(void)
{
    shelter entered = enter_shelter();
    if (weir_is_recording() && !weir_trace_file_advance(&file))
        give_up();
    flush_time = told.time + FLUSH_MILLISECONDS;
    leave_shelter(entered);
    return weir_is_recording();
}

/* A trace that is paused or closed has no room. */
WEIR_INLINE bool has_room(void)
{
    return WEIR_LIKELY((uintptr_t)file.end - (uintptr_t)file.cursor >= ROOM_FOR_A_CALL) || advance();
}

/* True with the lock held. */
WEIR_INLINE bool begin_record(void)
{
    if (!weir_is_recording())
        return false;
    if (WEIR_UNLIKELY(!try_lock()) && !lock())
        return false;
    if (has_room())
        return true;
    unlock();
    return false;
}

WEIR_INLINE void end_record(weir_trace_record type, unsigned char *end)
{
    commit(type, end);
    if (WEIR_UNLIKELY(told.time >= flush_time || type == WEIR_TRACE_FAILURE))
        advance();
    unlock();
}

WEIR_INLINE bool begin_call(const void *stream)
{
    if (!begin_record())
        return false;
    uint64_t thread = own_thread;
    if (WEIR_UNLIKELY(thread == 0))
        thread = own_thread = (uint64_t)syscall(SYS_gettid);
    tell(WEIR_TRACE_THREAD, &told.thread, thread);
    tell(WEIR_TRACE_TIME, &told.time, milliseconds_now() - began);
    tell(WEIR_TRACE_STREAM, &told.stream, (uintptr_t)stream);
    return true;
}

WEIR_INLINE void tell_place(const weir_trace_place *place)
{
    if (WEIR_UNLIKELY(told.place != place->serial)) {
        told.place = place->serial;
        commit(WEIR_TRACE_ARENA, put_text(put_device(put_number(fields(), place->kind), place->device), place->name));
    }
}

static WEIR_NOINLINE void name_labels_up_to(uint32_t label)
{
    while (begin_record()) {
        if (told.labels_named >= label) {
            unlock();
            return;
        }
        told.labels_named++;
        end_record(WEIR_TRACE_LABEL_NAME,
                   put_text(put_number(fields(), told.labels_named), weir_label_text(told.labels_named)));
    }
}

void weir_record_allocation(const weir_trace_place *place, const void *ptr, size_t bytes, size_t alignment,
                            const void *stream, uint32_t label)
{
    if (!begin_call(stream))
        return;
    if (WEIR_UNLIKELY(label > told.labels_named)) {
        unlock();
        name_labels_up_to(label);
        if (!begin_call(stream))
            return;
    }
    tell(WEIR_TRACE_LABEL, &told.label, label);
    tell_place(place);
    unsigned char *at = ptr ? put_number(fields(), (uintptr_t)ptr) : fields();
    end_record(ptr ? WEIR_TRACE_ALLOCATE : WEIR_TRACE_FAILURE, put_number(put_number(at, bytes), weir_log2(alignment)));
}

void weir_record_block(weir_trace_record type, const void *ptr, const void *stream)
{
    if (begin_call(stream))
        end_record(type, put_number(fields(), (uintptr_t)ptr));
}

void weir_record_resize(const void *ptr, size_t bytes, const void *stream)
{
    if (begin_call(stream))
        end_record(WEIR_TRACE_RESIZE, put_number(put_number(fields(), (uintptr_t)ptr), bytes));
}

void weir_record_synchronization(int device, const void *stream)
{
    if (begin_call(stream))
        end_record(WEIR_TRACE_SYNCHRONIZE, put_device(fields(), device));
}

void weir_record_wait(int device, const void *stream, int other_device, const void *other)
{
    if (begin_call(stream))
        end_record(WEIR_TRACE_WAIT,
                   put_device(put_number(put_device(fields(), device), (uintptr_t)other), other_device));
}

void weir_record_trim(const weir_trace_place *place, size_t keep)
{
    if (!begin_call(NULL))
        return;
    tell_place(place);
    end_record(WEIR_TRACE_TRIM, put_number(fields(), keep));
}

void weir_record_creation(const weir_trace_place *place, const char *conf)
{
    if (!begin_call(NULL))
        return;
    tell_place(place);
    end_record(WEIR_TRACE_CREATE, put_text(fields(), conf));
}

void weir_record_destruction(const weir_trace_place *place)
{
    if (!begin_call(NULL))
        return;
    tell_place(place);
    end_record(WEIR_TRACE_DESTROY, fields());
}

void weir_record_forgetting(int device)
{
    if (begin_call(NULL))
        end_record(WEIR_TRACE_FORGET, put_device(fields(), device));
}

void weir_record_option(weir_trace_record type, const char *name, const char *value)
{
    if (type == WEIR_TRACE_SET ? begin_call(NULL) : begin_record())
        end_record(type, put_text(put_text(fields(), name), value));
}

void weir_record_device(int device, size_t total_bytes)
{
    if (begin_record())
        end_record(WEIR_TRACE_DEVICE, put_number(put_device(fields(), device), total_bytes));
}

void weir_recorder_before_fork(void)
{
    locked_for_fork = lock();
}

/* The tail is shared, so the child must not write a byte. */
void weir_recorder_after_fork(bool in_child)
{
    if (in_child) {
        close_file(true);
        own_thread = 0;
    }
    if (locked_for_fork)
        unlock();
}

static void pause_file(void)
{
    if (weir_is_recording() && !weir_trace_file_pause(&file, WEIR_TRACE_END))
        give_up();
    atomic_store(&weir_recording, false);
}

static void end_file(void)
{
    pause_file();
    if (is_open && !weir_trace_file_end(&file, WEIR_TRACE_END))
        give_up();
    close_file(false);
}

static weir_status open_file(const weir_config *config)
{
    end_file();
    if (config->trace.text[0] == '\0')
        return WEIR_OK;
    WEIR_TRY(weir_trace_file_open(&file, config->trace.text));
    file.cursor = put_number(mempcpy(file.cursor, WEIR_TRACE_MAGIC, WEIR_TRACE_MAGIC_BYTES), WEIR_TRACE_VERSION);
    memset(&told, 0, sizeof told);
    flush_time = 0;
    pattern = config->trace;
    began = milliseconds_now();
    is_open = true;
    return WEIR_OK;
}

weir_status weir_recorder_start(const weir_config *config)
{
    if (!lock())
        return WEIR_OK;
    shelter entered = enter_shelter();
    bool resumes = is_open && strcmp(pattern.text, config->trace.text) == 0 && weir_trace_file_can_go_on(&file);
    weir_status status = resumes ? WEIR_OK : open_file(config);
    atomic_store(&weir_recording, is_open);
    if (resumes && has_room())
        commit(WEIR_TRACE_RESTART, fields());
    /* A tail counts only for a file that has its header. */
    advance();
    leave_shelter(entered);
    unlock();
    return status;
}

/* A signal's handler may have called exit in the middle of this thread's record, which is then left out. */
static void finish(void (*step)(void))
{
    bool locked = lock();
    if (!locked && file_is_changing)
        return;
    shelter entered = enter_shelter();
    step();
    leave_shelter(entered);
    unlock();
}

void weir_recorder_pause(void)
{
    finish(pause_file);
}

void weir_recorder_end(void)
{
    finish(end_file);
}
