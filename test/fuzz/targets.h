/* targets.h: what is fuzzed. Each target has a folder of its name in seeds/, and aborts when a promise is broken. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* True if the input was for the target and was accepted. */
bool fuzz(const char *target, const void *bytes, size_t count);

bool fuzz_option_string(const char *text);
bool fuzz_option_file(const char *path);
bool fuzz_trace(const char *format, const char *path);

/* The path of a file that holds these bytes until the next call. */
const char *fuzz_file(const void *bytes, size_t count);

void fuzz_require(bool holds, const char *complaint);
