/* guest.c: the program that `weir bench` starts under `weir run`. Like any unmodified program, it does not link weir.
 */
#include <stdio.h>
#include <stdlib.h>

#include "bench/heat.h"
#include "bench/library.h"
#include "bench/process.h"

struct library_functions library;

static void run_heat(void *data)
{
    heat *self = data;
    race_course course = course_load(self->course_file);
    self->entry.course = &course;
    self->entry.conf = NULL; /* `weir run` has it. */
    library_watch_preload();
    heat_run(self);
    self->entry.course = NULL;
    course_release(&course);
}

int main(void)
{
    process_serve_as_program(run_heat);
    fputs("This program is a part of weir bench, which starts it.\n", stderr);
    return EXIT_FAILURE;
}
