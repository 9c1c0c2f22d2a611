/* progress.h: one line on stderr that shows how far long work has come. It shows only on a terminal. */
#pragma once

#include <stddef.h>

/* `done` is from 0 to 1, or negative if that is not known. It reads the clock, so call it once in many steps. */
void progress_show(const char *task, double done);

/* Wipes the line. Call it before printing anything else. */
void progress_clear(void);

/* Until it is called with no parts, all work counts as one of the `count` parts of `task`. */
void progress_take_part(const char *task, size_t part, size_t count);

/* For the end of work that may be such a part. */
void progress_finish(void);
