#include "cli/trace/tracks.h"

#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/trace/tails.h"

static void receive(trace_tracks *self, size_t index, const void *bytes, size_t count)
{
    trace_track *track = &self->tracks[index];
    if (count == 0)
        return;
    if (track->end + count > track->capacity) {
        size_t unread = track->end - track->next;
        if (unread > 0)
            memmove(track->bytes, track->bytes + track->next, unread);
        track->capacity = weir_max(track->capacity, 2 * (unread + count));
        track->bytes = resize_array(track->bytes, track->capacity, 1);
        track->next = 0;
        track->end = unread;
    }
    memcpy(track->bytes + track->end, bytes, count);
    track->end += count;
    track->received += count;
    self->count = weir_max(self->count, index + 1);
}

bool tracks_read_round(trace_tracks *self, const trace_record *round, source *input)
{
    if (round->list_length > WEIR_TRACE_TRACKS)
        return source_fail(input, "there are more than %d tracks; the file is damaged", WEIR_TRACE_TRACKS);
    /* With no other track, nothing that is cut off can come before what is there. */
    if (round->list_length == 1 && self->count <= 1)
        self->clock = round->numbers[0];
    for (size_t index = 0; index < round->list_length; index++) {
        for (uint64_t left = round->list[index]; left > 0;) {
            if (source_peek(input) == SOURCE_END)
                return false;
            size_t count = weir_min(left, (size_t)(input->end - input->at));
            receive(self, index, input->at, count);
            input->at += count;
            left -= count;
        }
    }
    self->clock = weir_max(self->clock, round->numbers[0]);
    return true;
}

void tracks_read_tail(trace_tracks *self, const char *path, uint64_t run)
{
    weir_tail *tail = tail_read(path, run);
    bool joins = tail != NULL;
    for (size_t index = 0; joins && index < WEIR_TRACE_TRACKS; index++)
        joins = tail->extents[index].start <= self->tracks[index].received &&
                tail->extents[index].bytes <= WEIR_WINDOW_BYTES;
    for (size_t index = 0; joins && index < WEIR_TRACE_TRACKS; index++) {
        size_t known = weir_min(self->tracks[index].received - tail->extents[index].start, tail->extents[index].bytes);
        receive(self, index, tail->windows[index] + known, tail->extents[index].bytes - known);
        self->clock = UINT64_MAX;
    }
    free(tail);
}

/* A part record stays, since the tail may have the rest. */
static bool take_record(trace_tracks *self, trace_track *track, trace_record *record)
{
    const char *at = track->bytes + track->next;
    const char *end = track->bytes + track->end;
    if (!record_read(record, &at, end)) {
        self->ended = at < end || record->damage[0] || record->type == 0;
        return false;
    }
    track->next = (size_t)(at - track->bytes);
    return true;
}

static trace_track *earliest(trace_tracks *self, trace_record *record)
{
    trace_track *first = NULL;
    for (trace_track *track = self->tracks; track < self->tracks + self->count; track++) {
        while (track->next < track->end && track->bytes[track->next] == WEIR_TRACE_CLOCK &&
               take_record(self, track, record))
            track->clock += record->numbers[0];
        if (self->ended)
            return NULL;
        if (track->next < track->end && track->bytes[track->next] != WEIR_TRACE_CLOCK &&
            (!first || track->clock < first->clock))
            first = track;
    }
    return first;
}

int tracks_next(trace_tracks *self, trace_record *record)
{
    trace_track *track = earliest(self, record);
    if (!track || track->clock > self->clock || !take_record(self, track, record))
        return -1;
    if (record->type == WEIR_TRACE_ALLOCATE || record->type == WEIR_TRACE_RELABEL ||
        (record->type >= WEIR_TRACE_FREE && record->type <= WEIR_TRACE_USE))
        record->numbers[0] = track->address += record->numbers[0] >> 1 ^ -(record->numbers[0] & 1);
    return (int)(track - self->tracks);
}

void tracks_release(trace_tracks *self)
{
    for (size_t index = 0; index < self->count; index++)
        free(self->tracks[index].bytes);
}
