#include "lib/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/output.h"
#include "lib/trace/number.h"

/* Serves a trace that has no tail. */
static weir_tail spare_tail;

static bool fail(weir_trace_file *file, const char *trouble)
{
    file->trouble = trouble;
    return false;
}

/* A program that closes every descriptor may have given this one's number to a file of its own, or opened the trace. */
static bool is_still_open(const weir_trace_file *file, struct stat *facts)
{
    return fstat(file->descriptor, facts) == 0 && facts->st_dev == file->device && facts->st_ino == file->inode &&
           (fcntl(file->descriptor, F_GETFL) & O_APPEND);
}

bool weir_trace_file_can_go_on(weir_trace_file *file)
{
    struct stat facts;
    if (!is_still_open(file, &facts))
        return fail(file, strerror(EBADF));
    if (file->named && facts.st_nlink == 0)
        return fail(file, "the file was removed");
    if (file->regular && facts.st_size != file->bytes + file->paused)
        return fail(file, "something else changed the file");
    return true;
}

static bool append(weir_trace_file *file, struct iovec *parts, int count)
{
    weir_muting before = weir_mute_writes();
    for (ssize_t done; count > 0 && (done = TEMP_FAILURE_RETRY(writev(file->descriptor, parts, count))) > 0;) {
        for (; count > 0 && (size_t)done >= parts->iov_len; parts++, count--)
            done -= (ssize_t)parts->iov_len;
        if (count > 0)
            *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - (size_t)done};
    }
    weir_unmute_writes(&before);
    return count == 0 || fail(file, strerror(errno));
}

static bool append_end(weir_trace_file *file)
{
    return append(file, &(struct iovec){&(unsigned char){WEIR_TRACE_END}, 1}, 1);
}

static unsigned char *put_header(const weir_trace_file *file, unsigned char *at)
{
    at = weir_put_number(mempcpy(at, WEIR_TRACE_MAGIC, WEIR_TRACE_MAGIC_BYTES), WEIR_TRACE_VERSION);
    return weir_put_number(weir_put_number(at, WEIR_TRACE_RUN), file->run);
}

/* The check's system calls keep the processor from looking at the windows before it has read the clock. */
bool weir_trace_file_write(weir_trace_file *file, uint64_t clock)
{
    unsigned char head[(WEIR_TRACE_TRACKS + 8) * WEIR_LONGEST_NUMBER];
    struct iovec parts[1 + WEIR_TRACE_TRACKS];
    size_t tracks = 0;
    if (!weir_trace_file_can_go_on(file))
        return false;
    for (size_t track = 0; track < WEIR_TRACE_TRACKS; track++) {
        weir_extent *extent = &file->tail->extents[track];
        size_t known = file->written[track] - atomic_load(&extent->start);
        parts[1 + track] = (struct iovec){file->tail->windows[track] + known, atomic_load(&extent->bytes) - known};
        tracks = parts[1 + track].iov_len > 0 ? track + 1 : tracks;
    }
    unsigned char *at = file->bytes == 0 ? put_header(file, head) : head;
    if (tracks > 0)
        at = weir_put_number(weir_put_number(weir_put_number(at, WEIR_TRACE_ROUND), clock), tracks);
    for (size_t track = 0; track < tracks; track++) {
        at = weir_put_number(at, parts[1 + track].iov_len);
        file->written[track] += parts[1 + track].iov_len;
        file->bytes += (off_t)parts[1 + track].iov_len;
    }
    parts[0] = (struct iovec){head, (size_t)(at - head)};
    file->bytes += at - head;
    return at == head || append(file, parts, 1 + (int)tracks);
}

/* A crash between the two stores leaves an empty window. */
void weir_trace_file_rewind(weir_trace_file *file, size_t track)
{
    atomic_store(&file->tail->extents[track].bytes, 0);
    atomic_store(&file->tail->extents[track].start, file->written[track]);
}

/* A paused trace is whole, so it has no tail. */
bool weir_trace_file_pause(weir_trace_file *file)
{
    if (file->regular && !append_end(file))
        return false;
    weir_tail_remove(&file->tail_file);
    weir_tail_unmap(&file->tail_file);
    file->tail = NULL;
    file->paused = file->regular;
    return true;
}

bool weir_trace_file_resume(weir_trace_file *file)
{
    if (file->paused && ftruncate(file->descriptor, file->bytes) != 0)
        return fail(file, strerror(errno));
    file->paused = false;
    if (file->named)
        weir_tail_create(&file->tail_file, file->path);
    file->tail = file->tail_file.mapped ? file->tail_file.mapped : &spare_tail;
    file->tail->run = file->run;
    for (size_t track = 0; track < WEIR_TRACE_TRACKS; track++)
        weir_trace_file_rewind(file, track);
    return true;
}

bool weir_trace_file_end(weir_trace_file *file)
{
    return file->regular || (weir_trace_file_can_go_on(file) && append_end(file));
}

/* If the program closed the descriptor, the tail stays, since it has calls that the file lacks. */
void weir_trace_file_abandon(weir_trace_file *file, bool inherited)
{
    struct stat facts;
    if (is_still_open(file, &facts)) {
        if (!inherited)
            weir_tail_remove(&file->tail_file);
        close(file->descriptor);
    }
}

weir_status weir_trace_file_open(weir_trace_file *file, const char *pattern)
{
    struct stat facts;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *file = (weir_trace_file){.run = ((uint64_t)now.tv_sec << 30 | (uint64_t)now.tv_nsec) ^ (uint64_t)getpid() << 40};
    WEIR_TRY(weir_trace_claim(pattern, file->name, &file->descriptor));
    if (fstat(file->descriptor, &facts) != 0) {
        close(file->descriptor);
        return weir_fail_to_write_trace(file->name, strerror(errno));
    }
    file->device = facts.st_dev;
    file->inode = facts.st_ino;
    file->regular = S_ISREG(facts.st_mode);
    file->named = file->regular && facts.st_nlink > 0 && realpath(file->name, file->path);
    return WEIR_OK;
}
