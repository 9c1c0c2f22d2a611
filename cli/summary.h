/* summary.h: the lines with which `weir run` ends. */
#pragma once

#include "preload/report.h"

void summary_print(const preload_report *report, const char *program, bool traced);
void summary_print_json(const preload_report *report);
