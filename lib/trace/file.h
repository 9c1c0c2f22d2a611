/* file.h: the bytes of a trace on their way to the file.
 *
 * A file on a local disk is written through a shared mapping, so the kernel has each byte at once and a crash loses
 * none. The file is filled with zeros ahead of the mapping, which turns a full disk into an error instead of a SIGBUS.
 * Anything else is written at each advance. The caller provides the locking. A false result comes with errno. */
#pragma once

#include <sys/types.h>

#include "lib/trace/claim.h"

typedef struct {
    unsigned char *cursor;
    unsigned char *end;
    unsigned char *window;
    off_t window_offset;
    bool regular;
    bool mapped;
    int descriptor;
    dev_t device;
    ino_t inode;
    char name[WEIR_TRACE_NAME_BYTES];
} weir_trace_file;

weir_status weir_trace_file_open(weir_trace_file *file, const char *pattern);

/* Makes at least 64 KiB of room after the cursor. */
bool weir_trace_file_advance(weir_trace_file *file);

/* Writes all up to the cursor, and leaves no room. A regular file then ends with `last`, until an advance takes it
 * back. */
bool weir_trace_file_pause(weir_trace_file *file, unsigned char last);

/* After a pause, gives `last` to a file that could not have taken it back, such as a pipe. */
bool weir_trace_file_end(weir_trace_file *file, unsigned char last);

/* Whether a paused file is as it was left. */
bool weir_trace_file_can_go_on(const weir_trace_file *file);

void weir_trace_file_close(weir_trace_file *file);
