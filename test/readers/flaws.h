/* flaws.h: checks what cli/trace/trace.h promises of every trace. */
#pragma once

#include "cli/trace/trace.h"

/* The first promise that the trace breaks, or NULL. */
const char *trace_flaw(const trace *loaded);
