/* findings.h: reads what the checks print. */
#pragma once

#include "test/support/checks.h"

/* Sends stderr to a file until the test ends. */
void findings_watch(void);

/* Exactly `count` findings have come since the last call, and their text has each of the words. */
#define assert_findings(count, ...) check_findings((count), (const char *[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)
#define assert_no_findings() assert_findings(0, "")
void check_findings(uint64_t count, const char *const *words, const char *file, int line);

/* Changes bytes at any address, and waits. */
void scribble(void *ptr, size_t bytes);

bool holds_only(const void *ptr, size_t bytes, unsigned char value);
