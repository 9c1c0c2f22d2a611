/* umpire_event.h: one line of an Umpire log, in the form of 2022 and later or in the replay form before it. */
#pragma once

#include "cli/trace/source.h"

typedef enum {
    UMPIRE_OTHER,
    UMPIRE_RESOURCE,
    UMPIRE_ALLOCATOR,
    UMPIRE_ALLOCATE,
    UMPIRE_DEALLOCATE,
    UMPIRE_REALLOCATE,
    UMPIRE_RELEASE
} umpire_action;

enum {
    UMPIRE_MAX_ARGUMENTS = 4
};

/* What the line lacks is 0 or NULL. */
typedef struct {
    umpire_action action;
    uint64_t nanoseconds;
    uint64_t allocator; /* Its address. */
    uint64_t pointer;
    uint64_t old_pointer; /* Of a reallocation, which may take two lines: this and `bytes`, then `pointer`. */
    uint64_t bytes;
    const char *name; /* Of the allocator that is made, or of a named allocation. */
    const char *arguments[UMPIRE_MAX_ARGUMENTS];
    struct json_t *json; /* It or the source holds the texts. */
} umpire_event;

/* Replaces `event`, which starts as zeroes, with the next one. False at the end. */
bool umpire_next_event(source *input, umpire_event *event);
void umpire_event_release(umpire_event *event);
