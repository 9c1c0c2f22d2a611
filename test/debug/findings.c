#include "test/debug/findings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *printed;
static off_t read_so_far;
static uint64_t counted_so_far;

/* Only the stream changes, so that sanitizers still reach the real descriptor. */
void findings_watch(void)
{
    printed = tmpfile();
    cr_assert_not_null(printed);
    stderr = printed;
}

void check_findings(uint64_t count, const char *const *words, const char *file, int line)
{
    static char text[1 << 16];
    ssize_t length = pread(fileno(printed), text, sizeof text - 1, read_so_far);
    text[length > 0 ? length : 0] = '\0';
    read_so_far += length;
    uint64_t found = stat_of("debug.findings") - counted_so_far;
    counted_so_far += found;
    cr_assert_eq(found, count, "%s:%d: %zu findings:\n%s", file, line, (size_t)found, text);
    for (; *words; words++)
        cr_assert_not_null(strstr(text, *words), "%s:%d: no '%s' in:\n%s", file, line, *words, text);
}

void scribble(void *ptr, size_t bytes)
{
    assert_ok(weir_memset(ptr, 0, bytes));
}

bool holds_only(const void *ptr, size_t bytes, unsigned char value)
{
    unsigned char *copy = malloc(bytes);
    assert_ok(weir_memcpy(copy, ptr, bytes, WEIR_COPY_AUTO));
    size_t same = 0;
    while (same < bytes && copy[same] == value)
        same++;
    free(copy);
    return same == bytes;
}
