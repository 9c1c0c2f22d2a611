/* extras.h: the measurements of `weir bench` that are of weir alone, or of weir beside one call of the vendor's. */
#pragma once

#include "bench/runner/field.h"

bool extras_include(const char *name);

/* Runs those that were chosen, each in a process of its own. False if one failed. */
bool extras_run(const bench_field *field);
