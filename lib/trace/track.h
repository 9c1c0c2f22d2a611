/* track.h: the buffers into which threads record at once, and the clock that puts their records in one order.
 *
 * A thread keeps to one track until it finds another thread there, and then moves on. So threads that record at the
 * same time soon have one each, and a thread's end needs no work. A call that follows another, on whatever thread,
 * has a later clock or comes later in the same track.
 *
 * Locks: a track's, and then the file's. Whoever starts, pauses or forks takes every track. */
#pragma once

#include "lib/config/options.h"
#include "lib/trace/number.h"
#include "lib/trace/tail.h"

enum {
    /* More than one call can write, with every record that must come with it. */
    WEIR_ROOM_FOR_A_CALL = 8192
};

/* What the records so far have set. */
typedef struct {
    uint64_t clock;
    uint64_t address;
    uint64_t thread;
    uint64_t stream;
    uint64_t label;
    uint64_t stack;
    uint64_t place;
} weir_told;

typedef struct {
    _Alignas(WEIR_TRACK_SPACING) atomic_uintptr_t holder; /* The lock: a thread, or 0. */
    unsigned char *cursor;
    unsigned char *window;
    weir_extent *extent;
    weir_told told;
} weir_track;

extern WEIR_HIDDEN atomic_bool weir_recording;

WEIR_INLINE bool weir_is_recording(void)
{
    return atomic_load_explicit(&weir_recording, memory_order_relaxed);
}

/* Rises with each new file. It holds still while the caller has a track. */
extern WEIR_HIDDEN uint64_t weir_trace_serial;

/* A track with room for a call, in which the thread and the clock have been told. NULL if no trace is open, or if a
 * signal's handler has interrupted this thread's own record. */
weir_track *weir_track_take(void);

/* Publishes what was written up to the cursor. With `urgent`, the file has it on return. */
void weir_track_leave(weir_track *track, bool urgent);

WEIR_INLINE unsigned char *weir_track_begin(weir_track *track, weir_trace_record type)
{
    *track->cursor = (unsigned char)type;
    return track->cursor + 1;
}

WEIR_INLINE void weir_track_tell(weir_track *track, weir_trace_record type, uint64_t *known, uint64_t value)
{
    if (WEIR_UNLIKELY(*known != value)) {
        *known = value;
        track->cursor = weir_put_number(weir_track_begin(track, type), value);
    }
}

/* The trace of an earlier start goes on if the option is the same, and otherwise ends. */
weir_status weir_tracks_start(const weir_config *config, bool *resumed);

/* Each leaves a whole file: the first when weir stops, and the second when the process exits. */
void weir_recorder_pause(void);
void weir_recorder_end(void);

void weir_recorder_before_fork(void);
void weir_recorder_after_fork(bool in_child);
