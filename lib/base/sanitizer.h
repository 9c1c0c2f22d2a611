/* sanitizer.h: tells compute-sanitizer from other tools, by the library that it names for NVTX. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* It reports each driver call that fails as the program's error, so weir must not probe with such calls. */
static inline bool weir_under_compute_sanitizer(void)
{
    const char *path = secure_getenv("NVTX_INJECTION64_PATH");
    return path && strstr(basename(path), "sanitizer");
}
