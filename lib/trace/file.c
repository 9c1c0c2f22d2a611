#include "lib/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/output.h"

enum {
    OVERLAP_BYTES = 256
};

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

static bool append(weir_trace_file *file, const unsigned char *bytes, size_t count)
{
    return weir_write_all(file->descriptor, bytes, count) || fail(file, strerror(errno));
}

static bool flush(weir_trace_file *file)
{
    size_t count = (size_t)(file->cursor - file->unwritten);
    if (!weir_trace_file_can_go_on(file) || !append(file, file->unwritten, count))
        return false;
    file->bytes += (off_t)count;
    file->unwritten = file->cursor;
    return true;
}

/* The file has all of the window by now, so a crash in here loses nothing. */
static void move_window(weir_trace_file *file)
{
    unsigned char *window = file->tail->window;
    size_t used = (size_t)(file->cursor - window);
    size_t kept = weir_min(used, OVERLAP_BYTES);
    atomic_store(&file->tail->offset, -1);
    memmove(window, file->cursor - kept, kept);
    memset(window + kept, 0, used - kept);
    atomic_store(&file->tail->offset, file->bytes - (off_t)kept);
    file->cursor = file->unwritten = window + kept;
    file->end = window + WEIR_WINDOW_BYTES;
}

/* A paused trace is whole, so it has no tail, and keeps the end of its window in the spare one. */
static void change_tail(weir_trace_file *file, weir_tail *next)
{
    size_t used = (size_t)(file->cursor - file->tail->window);
    if (!next || next == file->tail)
        return;
    memset(next->window, 0, WEIR_WINDOW_BYTES);
    atomic_store(&next->offset, -1);
    file->cursor = file->unwritten = mempcpy(next->window, file->tail->window, used);
    file->tail = next;
}

static void take_tail(weir_trace_file *file)
{
    if (file->named)
        weir_tail_create(&file->tail_file, file->path);
    change_tail(file, file->tail_file.mapped);
}

bool weir_trace_file_advance(weir_trace_file *file)
{
    if (!flush(file))
        return false;
    if (file->paused) {
        if (ftruncate(file->descriptor, file->bytes) != 0)
            return fail(file, strerror(errno));
        file->paused = false;
        take_tail(file);
    }
    move_window(file);
    return true;
}

bool weir_trace_file_pause(weir_trace_file *file, unsigned char last)
{
    if (!flush(file) || (file->regular && !append(file, &last, 1)))
        return false;
    change_tail(file, &spare_tail);
    weir_tail_remove(&file->tail_file);
    weir_tail_unmap(&file->tail_file);
    file->paused = file->regular;
    file->end = file->cursor;
    return true;
}

bool weir_trace_file_end(weir_trace_file *file, unsigned char last)
{
    return file->regular || (weir_trace_file_can_go_on(file) && append(file, &last, 1));
}

/* If the program closed the descriptor, the tail stays, since it has calls that the file lacks. */
void weir_trace_file_close(weir_trace_file *file, bool inherited)
{
    struct stat facts;
    if (is_still_open(file, &facts)) {
        if (!inherited)
            weir_tail_remove(&file->tail_file);
        close(file->descriptor);
    }
    weir_tail_unmap(&file->tail_file);
    file->cursor = file->end = NULL;
}

weir_status weir_trace_file_open(weir_trace_file *file, const char *pattern)
{
    struct stat facts;
    *file = (weir_trace_file){.tail = &spare_tail};
    WEIR_TRY(weir_trace_claim(pattern, file->name, &file->descriptor));
    if (fstat(file->descriptor, &facts) != 0) {
        close(file->descriptor);
        return weir_fail_to_write_trace(file->name, strerror(errno));
    }
    file->device = facts.st_dev;
    file->inode = facts.st_ino;
    file->regular = S_ISREG(facts.st_mode);
    file->named = file->regular && facts.st_nlink > 0 && realpath(file->name, file->path);
    file->cursor = file->unwritten = spare_tail.window;
    take_tail(file);
    move_window(file);
    return WEIR_OK;
}
