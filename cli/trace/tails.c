#include "cli/trace/tails.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_at(int descriptor, void *to, size_t count, off_t offset)
{
    return pread(descriptor, to, count, offset) == (ssize_t)count;
}

weir_tail *tail_read(const char *path, uint64_t run)
{
    char head[offsetof(weir_tail, windows)];
    int descriptor = weir_tail_open(path);
    if (descriptor < 0)
        return NULL;
    weir_tail *tail = aligned_alloc(_Alignof(weir_tail), sizeof *tail);
    bool whole = tail && read_at(descriptor, tail, sizeof *tail, 0) && read_at(descriptor, head, sizeof head, 0) &&
                 memcmp(head, (const char *)tail, sizeof head) == 0;
    close(descriptor);
    if (whole && memcmp(tail->magic, WEIR_TAIL_MAGIC, sizeof tail->magic) == 0 && tail->run == run)
        return tail;
    free(tail);
    return NULL;
}

static bool file_has(const char *name, off_t offset, const unsigned char *bytes, size_t count)
{
    unsigned char part[256];
    count = weir_min(count, sizeof part);
    int descriptor = open(name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool same = read_at(descriptor, part, count, offset) && memcmp(part, bytes, count) == 0;
    close(descriptor);
    return same;
}

/* Its window starts with bytes that the trace has already. */
size_t tail_read_first_version(const char *path, uint64_t known, unsigned char rest[FIRST_TAIL_BYTES])
{
    struct {
        char magic[8];
        int64_t offset; /* The window's place in the trace, or -1 while it moves. */
    } before, after;
    int descriptor = weir_tail_open(path);
    if (descriptor < 0)
        return 0;
    bool whole = read_at(descriptor, &before, sizeof before, 0) && memcmp(before.magic, "\x89weirtl", 8) == 0 &&
                 read_at(descriptor, rest, FIRST_TAIL_BYTES, sizeof before) &&
                 read_at(descriptor, &after, sizeof after, 0) && before.offset == after.offset && before.offset >= 0;
    close(descriptor);
    uint64_t shared = whole ? known - (uint64_t)before.offset : 0;
    if (shared == 0 || shared >= FIRST_TAIL_BYTES || !file_has(path, before.offset, rest, shared))
        return 0;
    memmove(rest, rest + shared, FIRST_TAIL_BYTES - shared);
    return FIRST_TAIL_BYTES - shared;
}
