#include "test/fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* On stdout, since the readers' own messages fill stderr and the fuzzer discards them. */
void fuzz_require(bool holds, const char *complaint)
{
    if (holds)
        return;
    printf("FAILED: %s\n", complaint);
    fflush(stdout);
    abort();
}

const char *fuzz_file(const void *bytes, size_t count)
{
    static char path[32];
    static int file;
    if (!*path) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    fuzz_require(pwrite(file, bytes, count, 0) == (ssize_t)count && ftruncate(file, (off_t)count) == 0,
                 "cannot write the input to a file");
    return path;
}

bool fuzz(const char *target, const void *bytes, size_t count)
{
    if (strcmp(target, "option_file") == 0)
        return fuzz_option_file(fuzz_file(bytes, count));
    if (strcmp(target, "option_string") != 0)
        return fuzz_trace(target, fuzz_file(bytes, count));
    char *text = strndup(bytes, count);
    bool accepted = fuzz_option_string(text);
    free(text);
    return accepted;
}
