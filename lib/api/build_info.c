#include "weir/weir.h"

/* CMake defines these. Bazel does not, so that the same sources give the same bytes. */
#ifndef WEIR_BUILD_COMMIT
#define WEIR_BUILD_COMMIT "unknown"
#endif
#ifndef WEIR_BUILD_OPTIONS
#define WEIR_BUILD_OPTIONS "unknown"
#endif

#ifdef __clang__
#define COMPILER __VERSION__
#else
#define COMPILER "GCC " __VERSION__
#endif

#define QUOTE(token) #token
#define DOTTED(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)
#define VERSION_TEXT DOTTED(WEIR_VERSION_MAJOR, WEIR_VERSION_MINOR, WEIR_VERSION_PATCH)

const char *weir_build_info(void)
{
    return "version: " VERSION_TEXT "\ncommit: " WEIR_BUILD_COMMIT "\ncompiler: " COMPILER
           "\noptions: " WEIR_BUILD_OPTIONS "\n";
}
