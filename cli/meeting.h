/* meeting.h: gives the `weir run` processes of one job on one node a single report, which the last of them sums up.
 *
 * The report is a sealed file in memory, so nobody can truncate it and it goes with its last user. Members find it
 * through their locks on an empty file in /dev/shm, and the kernel drops those however a member ends. Every wait is
 * bounded. A process that cannot meet the others has a report of its own. */
#pragma once

#include "cli/child.h"
#include "preload/report.h"

typedef struct {
    preload_report *report; /* NULL if none could be made. */
    int report_file;
    int door; /* The file in /dev/shm, or -1 for a process that is alone. */
    char door_name[64];
} meeting;

/* Also names the report to the programs that it starts. Those that print different forms do not meet. */
void meeting_join(meeting *self, bool json);

/* Calls `print` if it falls to this process. `unfinished` says that other ranks are still running. */
typedef void meeting_printer(const preload_report *report, bool unfinished);
void meeting_leave(meeting *self, child_outcome outcome, meeting_printer *print);
