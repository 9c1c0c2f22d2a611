/* any_program.h: what the preload's tests need on either vendor. */
#pragma once

#include "test/support/gpu.h"

/* As gpu_start, but the options come first: its first allocation already starts weir. */
void program_start(const char *conf);

bool is_pooled(const void *ptr);

/* The vendor's function as the program has it, and as a process without the preload has it. */
void find_wrapped(const char *symbol, void *function);
void find_unwrapped(const char *symbol, void *function);
