/* file.h: the bytes of a trace on their way to the file.
 *
 * They gather in a window, which is the trace's tail if it can have one, and are appended at each advance. Nothing that
 * happens to the file can harm the program. The caller provides the locking. */
#pragma once

#include "lib/trace/tail.h"

typedef struct {
    unsigned char *cursor;
    unsigned char *end;
    unsigned char *unwritten; /* The first byte of the window that the file lacks. */
    weir_tail *tail;
    off_t bytes; /* That the file has, without the last byte of a pause. */
    bool paused;
    bool regular;
    bool named; /* A file that is given by its descriptor need not be. */
    int descriptor;
    dev_t device;
    ino_t inode;
    const char *trouble; /* The cause of a false result. */
    char name[WEIR_TRACE_NAME_BYTES];
    char path[PATH_MAX]; /* From the root, since the program may change its folder. */
    weir_tail_file tail_file;
} weir_trace_file;

weir_status weir_trace_file_open(weir_trace_file *file, const char *pattern);

/* Writes all up to the cursor, and makes at least 64 KiB of room after it. */
bool weir_trace_file_advance(weir_trace_file *file);

/* Writes all up to the cursor, and leaves no room. A regular file then ends with `last`, until an advance takes it
 * back. */
bool weir_trace_file_pause(weir_trace_file *file, unsigned char last);

/* After a pause, gives `last` to a file that could not have taken it back, such as a pipe. */
bool weir_trace_file_end(weir_trace_file *file, unsigned char last);

/* Whether the file is as it was left. */
bool weir_trace_file_can_go_on(weir_trace_file *file);

/* A forked child closes it as `inherited`, which changes nothing on the disk. */
void weir_trace_file_close(weir_trace_file *file, bool inherited);
