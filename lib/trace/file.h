/* file.h: the bytes of a trace on their way to the file.
 *
 * A regular file is written through a shared mapping, so the kernel has each byte at once and a crash loses none. The
 * file is filled with zeros ahead of the mapping, which turns a full disk into an error instead of a SIGBUS. Anything
 * else, such as a pipe, is written a window at a time. The caller provides the locking. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "lib/base/common.h"

typedef struct {
    unsigned char *cursor;
    unsigned char *end;
    unsigned char *window;
    off_t window_offset;
    bool mapped;
    int descriptor;
    dev_t device;
    ino_t inode;
    char name[PATH_MAX + 32];
} weir_trace_file;

/* If the name is in use, or exists and must not be replaced, it takes another and says so on stderr. */
weir_status weir_trace_file_open(weir_trace_file *file, const char *pattern, bool replace);

/* Makes at least 64 KiB of room after the cursor. False, with errno set, if the file takes no more. */
bool weir_trace_file_advance(weir_trace_file *file);

/* Makes the file end at the cursor, and then with `last`. Until the next advance there is no room. False as above. */
bool weir_trace_file_seal(weir_trace_file *file, unsigned char last);

/* Whether a sealed file is as it was left, so that more bytes can overwrite its last. */
bool weir_trace_file_can_go_on(const weir_trace_file *file);

void weir_trace_file_close(weir_trace_file *file);
