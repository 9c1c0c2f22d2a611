/* csv.h: reads a text table line by line, as programs and spreadsheets write one. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum {
    CSV_MAX_LINE = 4096,
    CSV_MAX_FIELDS = 64
};

typedef struct {
    FILE *file;
    const char *path;
    size_t line_number;
    bool failed;
    char line[CSV_MAX_LINE];
    char split[CSV_MAX_LINE];
    const char *fields[CSV_MAX_FIELDS]; /* Trimmed and unquoted. Those past the end of the line are empty. */
} csv_reader;

/* False at the end of the file, and after a failure. Lines end with LF, CRLF or CR. */
bool csv_next_line(csv_reader *reader);

/* Fills `fields` from the current line. False if they are all empty. */
bool csv_split(csv_reader *reader, char separator);

/* Reports a mistake on the current line, and sets `failed`. */
void csv_fail(csv_reader *reader, const char *format, ...) __attribute__((format(printf, 2, 3)));
