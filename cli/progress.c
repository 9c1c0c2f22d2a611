#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "bench/support.h"

#define QUIET_NANOSECONDS 3e8
#define REDRAW_NANOSECONDS 1e8

static double due;
static int width;

void progress_show(const char *task, double done)
{
    double now = nanoseconds_now();
    if (due == 0)
        due = now + QUIET_NANOSECONDS;
    if (now < due)
        return;
    due = now + REDRAW_NANOSECONDS;
    if (!isatty(STDERR_FILENO))
        return;
    progress_clear();
    width = done < 0 ? fprintf(stderr, "%.70s...", task) : fprintf(stderr, "%.70s: %3.0f%%", task, 100 * done);
}

void progress_clear(void)
{
    if (width > 0)
        fprintf(stderr, "\r%*s\r", width, "");
    width = 0;
}
