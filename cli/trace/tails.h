/* tails.h: reads what a recorder had yet to write when it died. lib/trace/tail.h describes the file. */
#pragma once

#include "lib/trace/tail.h"

enum {
    FIRST_TAIL_BYTES = 128 * 1024
};

/* For free. NULL unless the trace has a tail of this run that holds still while it is read. */
weir_tail *tail_read(const char *path, uint64_t run);

/* For version 1, whose tail is simply the file's continuation: copies what follows the first `known` bytes. */
size_t tail_read_first_version(const char *path, uint64_t known, unsigned char rest[FIRST_TAIL_BYTES]);
