/* csv.h: the words of the CSV form, which csv.c reads and csv_write.c writes. docs/traces.md describes it. */
#pragma once

#include <stdio.h>

#include "cli/trace/trace.h"

#define CSV_TITLE "# weir CSV version "

enum {
    CSV_VERSION = 1,
    /* It comes before a text that a spreadsheet would take for a formula or a number. */
    CSV_TEXT_GUARD = '\''
};

/* Rows that state a fact about the run continue trace_action. */
enum {
    CSV_DEVICE_ROW = TRACE_FORGET + 1,
    CSV_OPTION_ROW,
    CSV_PROGRAM_OPTION_ROW,
    CSV_ACTIONS
};

typedef enum {
    CSV_THREAD,
    CSV_TIME,
    CSV_ACTION,
    CSV_POINTER,
    CSV_SIZE,
    CSV_STREAM,
    CSV_KIND,
    CSV_DEVICE,
    CSV_ARENA,
    CSV_LABEL,
    CSV_ALIGNMENT,
    CSV_OTHER_STREAM,
    CSV_OTHER_DEVICE,
    CSV_OWNER, /* Written only for a trace that has stacks. */
    CSV_COLUMNS
} csv_column;

extern const char *const csv_column_names[CSV_COLUMNS];
extern const char *const csv_action_names[CSV_ACTIONS];

void csv_write(FILE *file, const trace *calls);
