/* output.h: writing that cannot end the program, as a pipe with no reader or the limit on a file's size would. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    sigset_t mask;
    sigset_t pending;
} weir_muting;

/* The SIGPIPE and SIGXFSZ that this thread raises between these two calls are dropped. */
weir_muting weir_mute_writes(void);
void weir_unmute_writes(const weir_muting *before);

/* False comes with errno. */
bool weir_write_all(int descriptor, const void *bytes, size_t count);

/* Gives "weir: " and a line to stderr in one write. It takes no lock of stdio's, and keeps errno. The line
 * is made by weir_format. */
void weir_say(const char *format, ...) __attribute__((format(printf, 1, 2), cold));
