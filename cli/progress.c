#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "bench/support.h"
#include "lib/base/utf8.h"

#define QUIET_NANOSECONDS 3e8
#define REDRAW_NANOSECONDS 1e8

static double due;
static int width;
static const char *whole_task;
static size_t parts_done;
static size_t part_count;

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
    if (part_count > 0) {
        task = whole_task;
        done = ((double)parts_done + (done < 0 ? 0 : done)) / (double)part_count;
    }
    static const char bar[] = "####################";
    int full = (int)sizeof bar - 1;
    char line[80];
    width = (int)(done < 0 ? weir_format(line, sizeof line, "%.70s...", task)
                           : weir_format(line, sizeof line, "%.48s: %3.0f%% [%-*.*s]", task, 100 * done, full,
                                         (int)(full * done), bar));
    fputs(line, stderr);
}

void progress_take_part(const char *task, size_t part, size_t count)
{
    whole_task = task;
    parts_done = part;
    part_count = count;
    progress_finish();
}

void progress_finish(void)
{
    if (part_count == 0)
        progress_clear();
}

void progress_clear(void)
{
    if (width > 0)
        fprintf(stderr, "\r%*s\r", width, "");
    width = 0;
}
