#include "lib/trace/tail.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/base/output.h"

static bool name_tail(const char *trace, char name[WEIR_TRACE_NAME_BYTES])
{
    char path[PATH_MAX];
    const char *slash = realpath(trace, path) ? strrchr(path, '/') : NULL;
    return slash && snprintf(name, WEIR_TRACE_NAME_BYTES, "%.*s/.%s.tail", (int)(slash - path), path, slash + 1) > 0;
}

/* -1 unless the file is a tail. */
static int open_tail(const char *name)
{
    char magic[sizeof WEIR_TAIL_MAGIC - 2];
    int descriptor = open(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0 || (pread(descriptor, magic, sizeof magic, 0) == sizeof magic &&
                           memcmp(magic, WEIR_TAIL_MAGIC, sizeof magic) == 0))
        return descriptor;
    close(descriptor);
    return -1;
}

/* Elsewhere a lost server, or a full disk that refuses a page which was written before, would crash the program. */
static bool is_safe_to_map(int descriptor)
{
    struct statfs facts;
    return fstatfs(descriptor, &facts) == 0 && (facts.f_type == EXT4_SUPER_MAGIC || facts.f_type == XFS_SUPER_MAGIC ||
                                                facts.f_type == TMPFS_MAGIC || facts.f_type == OVERLAYFS_SUPER_MAGIC);
}

/* Writing every byte first turns a full disk into an error instead of a SIGBUS. */
static weir_tail *fill_and_map(int descriptor)
{
    static char
        zeros[sizeof(weir_tail) - sizeof WEIR_TAIL_MAGIC]; /* Not const, so that it takes no room in the library. */
    if (!weir_write_all(descriptor, WEIR_TAIL_MAGIC, sizeof WEIR_TAIL_MAGIC) ||
        !weir_write_all(descriptor, zeros, sizeof zeros))
        return NULL;
    void *mapped = mmap(NULL, sizeof(weir_tail), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

/* It is read-only, as a guard against tools that empty every file of a folder. */
void weir_tail_create(weir_tail_file *tail, const char *trace)
{
    struct stat facts;
    tail->mapped = NULL;
    if (!name_tail(trace, tail->name) || stat(trace, &facts) != 0)
        return;
    int earlier = open_tail(tail->name);
    if (earlier >= 0) {
        close(earlier);
        unlink(tail->name);
    }
    int descriptor = open(tail->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, facts.st_mode & 0444);
    if (descriptor < 0)
        return;
    if (fstat(descriptor, &facts) == 0 && is_safe_to_map(descriptor))
        tail->mapped = fill_and_map(descriptor);
    tail->inode = facts.st_ino;
    close(descriptor);
    if (!tail->mapped)
        unlink(tail->name);
}

/* Once a trace has been removed, another process may have taken both names. */
void weir_tail_remove(const weir_tail_file *tail)
{
    struct stat facts;
    if (tail->mapped && lstat(tail->name, &facts) == 0 && facts.st_ino == tail->inode)
        unlink(tail->name);
}

void weir_tail_unmap(weir_tail_file *tail)
{
    if (tail->mapped)
        munmap(tail->mapped, sizeof *tail->mapped);
    tail->mapped = NULL;
}

int weir_tail_open(const char *trace)
{
    char name[WEIR_TRACE_NAME_BYTES];
    return name_tail(trace, name) ? open_tail(name) : -1;
}
