/* record.h: takes one record of include/weir/trace.h out of memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weir/trace.h"

enum {
    RECORD_NUMBERS = 4,
    RECORD_TEXTS = 2,
    RECORD_MAX_LIST = 256,
    RECORD_MAX_BYTES = 16384
};

typedef struct {
    int type;
    uint64_t numbers[RECORD_NUMBERS];
    size_t list_length;
    uint64_t list[RECORD_MAX_LIST];
    char texts[RECORD_TEXTS][WEIR_TRACE_MAX_TEXT + 1];
    char damage[64]; /* Empty unless the bytes can be no record. */
} trace_record;

/* These move `*at` past what they read. False if the bytes end first, or are damaged. */
bool record_read_number(trace_record *record, const char **at, const char *end, uint64_t *number);
bool record_read(trace_record *record, const char **at, const char *end);
