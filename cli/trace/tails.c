#include "cli/trace/tails.h"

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
