/* source.h: the bytes of a file, unpacked if it is gzipped, and in UTF-8 if it starts with a byte-order mark.
 *
 * It reads once from front to back, so a pipe will do. After a failure it is at its end. */
#pragma once

#include <iconv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SOURCE_MAX_LINE = 65535,
    SOURCE_END = -1
};

typedef struct {
    const char *path;
    char *at; /* The bytes from here to `end` are unread, and a zero follows them. */
    char *end;
    size_t line_number; /* Of the last line, or 0 in a file that is not read by lines. */
    bool line_is_open;  /* The last line had no ending. */
    bool cut_off;       /* The file ends early. A reader sets it too. */
    bool failed;

    struct gzFile_s *file;
    char *buffer;
    uint64_t buffer_offset;
    uint64_t file_bytes;
    char *wide; /* UTF-16 that waits for `converter`, or NULL. */
    size_t wide_count;
    iconv_t converter;
} source;

/* Close it even if this fails. */
bool source_open(source *self, const char *path);
void source_close(source *self);

/* Makes `count` bytes, at most SOURCE_MAX_LINE + 2, ready at `at`. False if the file has fewer left. */
bool source_fill(source *self, size_t count);

static inline int source_peek(source *self)
{
    return self->at < self->end || source_fill(self, 1) ? (unsigned char)*self->at : SOURCE_END;
}

static inline int source_byte(source *self)
{
    int byte = source_peek(self);
    self->at += byte != SOURCE_END;
    return byte;
}

/* The next line without its LF, CRLF or CR, or NULL at the end. It may be changed, and lasts until the next read. */
char *source_line(source *self);

/* Reports the first mistake, with its line or byte. Returns false. */
bool source_fail(source *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same for a mistake that has no one place. */
bool source_refuse(source *self, const char *message);

/* Prints a remark on the whole file. */
void source_note(const source *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
