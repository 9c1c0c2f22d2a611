/* file.h: the bytes of a trace on their way to the file.
 *
 * They gather in a window for each track, in the trace's tail if it can have one, and are appended in rounds. Nothing
 * that happens to the file can harm the program.
 *
 * Lock: the caller's. Other threads may add to their windows during a write, a rewind or an abandonment. */
#pragma once

#include "lib/trace/tail.h"

typedef struct {
    weir_tail *tail;
    uint64_t run;
    uint64_t written[WEIR_TRACE_TRACKS]; /* Of each track. */
    off_t bytes;                         /* That the file has, without the last byte of a pause. */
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

/* Appends what every window has, as one round. `clock` was read before the call. */
bool weir_trace_file_write(weir_trace_file *file, uint64_t clock);

/* Empties a window that the file has all of. */
void weir_trace_file_rewind(weir_trace_file *file, size_t track);

/* After a write, gives up the windows. A regular file then ends with WEIR_TRACE_END, until it resumes. */
bool weir_trace_file_pause(weir_trace_file *file);
bool weir_trace_file_resume(weir_trace_file *file);

/* After a pause, ends a file that could not have taken its end back, such as a pipe. */
bool weir_trace_file_end(weir_trace_file *file);

/* Whether the file is as it was left. */
bool weir_trace_file_can_go_on(weir_trace_file *file);

/* Leaves the windows mapped. A forked child closes it as `inherited`, which changes nothing on the disk. */
void weir_trace_file_abandon(weir_trace_file *file, bool inherited);
