#include "lib/trace/file.h"

#include <errno.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    WINDOW_BYTES = 256 * 1024
};

/* Stays zero until it serves as the window of a file that cannot be mapped. */
static unsigned char spare_window[WINDOW_BYTES];

/* Elsewhere a process on another machine could truncate the file, or a full disk refuse a page that was written before.
 * Either would crash a program that has the file mapped. */
static bool is_safe_to_map(int descriptor)
{
    struct statfs facts;
    return fstatfs(descriptor, &facts) == 0 && (facts.f_type == EXT4_SUPER_MAGIC || facts.f_type == XFS_SUPER_MAGIC ||
                                                facts.f_type == TMPFS_MAGIC || facts.f_type == OVERLAYFS_SUPER_MAGIC);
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
    if (file->regular &&
        (lseek(file->descriptor, offset, SEEK_SET) != offset || !is_within_limit(offset + (off_t)count)))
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

bool weir_trace_file_pause(weir_trace_file *file, unsigned char last)
{
    return finish_window(file) && (!file->regular || (put(file, &last, 1, file->window_offset) &&
                                                      ftruncate(file->descriptor, file->window_offset + 1) == 0));
}

bool weir_trace_file_end(weir_trace_file *file, unsigned char last)
{
    return file->regular || (is_still_open(file) && put(file, &last, 1, file->window_offset));
}

bool weir_trace_file_can_go_on(const weir_trace_file *file)
{
    struct stat facts;
    return is_still_open(file) && fstat(file->descriptor, &facts) == 0 &&
           (!file->regular || (facts.st_nlink > 0 && facts.st_size == file->window_offset + 1));
}

void weir_trace_file_close(weir_trace_file *file)
{
    drop_window(file);
    if (is_still_open(file))
        close(file->descriptor);
    if (!file->mapped)
        memset(spare_window, 0, sizeof spare_window);
}

weir_status weir_trace_file_open(weir_trace_file *file, const char *pattern)
{
    struct stat facts;
    *file = (weir_trace_file){0};
    WEIR_TRY(weir_trace_claim(pattern, file->name, &file->descriptor));
    if (fstat(file->descriptor, &facts) == 0) {
        file->device = facts.st_dev;
        file->inode = facts.st_ino;
        file->regular = S_ISREG(facts.st_mode);
        file->mapped = file->regular && is_safe_to_map(file->descriptor);
        if (weir_trace_file_advance(file))
            return WEIR_OK;
    }
    weir_status status = weir_fail_to_write_trace(file->name, strerror(errno));
    weir_trace_file_close(file);
    return status;
}
