/* exit_report.h: the text of weir_stats_print, also for a process that is ending. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* False if the host is out of memory. */
bool weir_report_write(bool json, FILE *out);

/* After this, the report calls no malloc. False if the host is out of memory. */
bool weir_exit_report_prepare(void);

/* Uses one write where it can, so that ranks which share a file do not mix their lines. It calls no driver, and takes
 * the arenas' locks but not the runtime's mutex. It writes nothing in a forked child, and ignores failures. */
void weir_exit_report(bool json, int file_descriptor);
