/* tracks.h: puts the records of a trace's tracks into one order. It holds only those that must wait for a later round.
 */
#pragma once

#include "cli/trace/record.h"
#include "cli/trace/source.h"

typedef struct {
    char *bytes;
    size_t capacity;
    size_t next; /* The bytes from here to `end` are unread. */
    size_t end;
    uint64_t received;
    uint64_t clock;
    uint64_t address;
} trace_track;

/* It starts as zeroes. */
typedef struct {
    trace_track tracks[WEIR_TRACE_TRACKS];
    size_t count;   /* Later ones have had no bytes. */
    uint64_t clock; /* Every record up to this time can be given out. */
    bool ended;     /* A track has run into padding or damage. */
} trace_tracks;

/* Reads the bytes that follow a WEIR_TRACE_ROUND. False if the file is cut off in them, or has failed. */
bool tracks_read_round(trace_tracks *self, const trace_record *round, source *input);

/* Adds what the file lacks, if its tail has all of that. */
void tracks_read_tail(trace_tracks *self, const char *path, uint64_t run);

/* The earliest record that is sure to be next, with a whole address. Returns its track, or -1. */
int tracks_next(trace_tracks *self, trace_record *record);

void tracks_release(trace_tracks *self);
