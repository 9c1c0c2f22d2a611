#include "lib/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/status.h"
#include "lib/config/launcher.h"

enum {
    WINDOW_BYTES = 256 * 1024,
    MAX_OTHER_NAMES = 100
};

/* Stays zero until it serves as the window of a file that cannot be mapped. */
static unsigned char spare_window[WINDOW_BYTES];

static bool is_being_written(const char *name)
{
    int other = open(name, O_RDONLY | O_CLOEXEC);
    bool locked = other >= 0 && flock(other, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (other >= 0)
        close(other);
    return locked;
}

/* An old file is removed, never truncated: a process that has it mapped would crash. -1 with EEXIST if it stays. */
static int create(const char *name, bool replace)
{
    struct stat facts;
    char target[PATH_MAX];
    bool exists = stat(name, &facts) == 0;
    if (exists && !S_ISREG(facts.st_mode))
        return open(name, O_WRONLY | O_CLOEXEC);
    if (exists && replace && !is_being_written(name)) {
        if (!realpath(name, target) || access(target, W_OK) != 0 || unlink(target) != 0)
            return -1;
        name = target;
    }
    int descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        flock(descriptor, LOCK_EX | LOCK_NB); /* Not every file system has locks. */
    return descriptor;
}

static int create_under_another_name(weir_trace_file *file)
{
    size_t length = strlen(file->name);
    int descriptor = -1;
    for (int tried = 0; descriptor < 0 && errno == EEXIST && tried < MAX_OTHER_NAMES; tried++) {
        snprintf(file->name + length, sizeof file->name - length, ".%d%s%.0d", (int)getpid(), tried ? "-" : "", tried);
        descriptor = create(file->name, false);
    }
    if (descriptor >= 0)
        fprintf(stderr, "weir: the trace's name is taken, so this process writes %s\n", file->name);
    return descriptor;
}

/* A program that closes every descriptor may have given this one's number to a file of its own. */
static bool is_still_open(const weir_trace_file *file)
{
    struct stat facts;
    bool same = fstat(file->descriptor, &facts) == 0 && facts.st_dev == file->device && facts.st_ino == file->inode;
    errno = EBADF;
    return same;
}

/* A pipe's reader may have gone, which must not end the program. */
static ssize_t write_without_signal(int descriptor, const void *bytes, size_t count)
{
    sigset_t pipe_signal;
    sigset_t before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
    ssize_t written = write(descriptor, bytes, count);
    int cause = errno;
    if (written < (ssize_t)count && !sigismember(&before, SIGPIPE))
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return written;
}

/* Nor must the limit on a file's size. */
static bool is_within_limit(off_t end)
{
    struct rlimit limit;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || (rlim_t)end <= limit.rlim_cur;
}

static bool put(const weir_trace_file *file, const unsigned char *bytes, size_t count, off_t offset)
{
    bool seeks = lseek(file->descriptor, offset, SEEK_SET) == offset;
    if (seeks && !is_within_limit(offset + (off_t)count))
        return false;
    for (ssize_t written; count > 0; bytes += written, count -= (size_t)written) {
        written = TEMP_FAILURE_RETRY(write_without_signal(file->descriptor, bytes, count));
        if (written < 0)
            return false;
    }
    return true;
}

static void drop_window(weir_trace_file *file)
{
    if (file->window && file->mapped)
        munmap(file->window, WINDOW_BYTES);
    file->window = file->cursor = file->end = NULL;
}

/* Afterwards there is no window, and its offset is where the next byte belongs. */
static bool finish_window(weir_trace_file *file)
{
    size_t used = file->window ? (size_t)(file->cursor - file->window) : 0;
    bool written = is_still_open(file) && (file->mapped || put(file, file->window, used, file->window_offset));
    int cause = errno;
    drop_window(file);
    file->window_offset += (off_t)used;
    errno = cause;
    return written;
}

/* False if the disk is full. If only the mapping fails, the file is no longer `mapped`. */
static bool map_window(weir_trace_file *file)
{
    size_t used = (size_t)file->window_offset % (size_t)getpagesize();
    if (!put(file, spare_window, WINDOW_BYTES - used, file->window_offset))
        return false;
    off_t offset = file->window_offset - (off_t)used;
    void *window = mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, offset);
    file->mapped = window != MAP_FAILED;
    if (file->mapped) {
        file->window = window;
        file->cursor = file->window + used;
        file->window_offset = offset;
    }
    return true;
}

bool weir_trace_file_advance(weir_trace_file *file)
{
    if (!finish_window(file) || (file->mapped && !map_window(file)))
        return false;
    if (!file->mapped)
        file->cursor = file->window = spare_window;
    file->end = file->window + WINDOW_BYTES;
    return true;
}

bool weir_trace_file_seal(weir_trace_file *file, unsigned char last)
{
    if (!finish_window(file) || !put(file, &last, 1, file->window_offset))
        return false;
    return ftruncate(file->descriptor, file->window_offset + 1) == 0 || errno == EINVAL; /* As for a pipe. */
}

bool weir_trace_file_can_go_on(const weir_trace_file *file)
{
    struct stat facts;
    return is_still_open(file) && fstat(file->descriptor, &facts) == 0 && facts.st_nlink > 0 &&
           facts.st_size == file->window_offset + 1;
}

void weir_trace_file_close(weir_trace_file *file)
{
    drop_window(file);
    if (is_still_open(file))
        close(file->descriptor);
    if (!file->mapped)
        memset(spare_window, 0, sizeof spare_window);
}

static weir_status fail_to_write(const char *name)
{
    return weir_fail(WEIR_ERR_CONFIG, "cannot write the trace '%.300s': %s", name, strerror(errno));
}

weir_status weir_trace_file_open(weir_trace_file *file, const char *pattern, bool replace)
{
    struct stat facts;
    *file = (weir_trace_file){0};
    errno = ENAMETOOLONG;
    if (!weir_expand_file_name(pattern, file->name))
        return fail_to_write(pattern);
    /* Ranks on other nodes may not see this one's lock. */
    size_t length = strlen(file->name);
    if (weir_launcher_rank() > 0 && !weir_file_name_is_personal(pattern))
        snprintf(file->name + length, sizeof file->name - length, ".%u", weir_launcher_rank());
    file->descriptor = create(file->name, replace);
    if (file->descriptor < 0)
        file->descriptor = create_under_another_name(file);
    if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0)
        return fail_to_write(file->name);
    file->device = facts.st_dev;
    file->inode = facts.st_ino;
    file->mapped = S_ISREG(facts.st_mode);
    if (weir_trace_file_advance(file))
        return WEIR_OK;
    weir_status status = fail_to_write(file->name);
    weir_trace_file_close(file);
    return status;
}
