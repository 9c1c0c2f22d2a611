/* summary.h: the lines with which `weir run` ends. */
#pragma once

#include "cli/command.h"
#include "preload/report.h"

/* In one write to stderr, which other ranks share. `unfinished` says that some ranks are still running. */
void summary_print(const preload_report *report, const command_arguments *arguments, bool unfinished);
