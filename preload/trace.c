#include "preload/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const char HEADER[] = "# weir trace, version 1\nThread,Time,Action,Pointer,Size,Stream,Kind,Device\n";

static atomic_int trace_file = -1; /* Publishes the two below. */
static char path[PATH_MAX + 32];
static struct timespec opened;

static const char *rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",    "PMI_RANK",
                                            "PALS_RANKID",          "SLURM_PROCID", "RANK"};
    for (size_t index = 0; index < sizeof variables / sizeof *variables; index++) {
        const char *value = getenv(variables[index]);
        if (value && *value && !value[strspn(value, "0123456789")])
            return value;
    }
    return "0";
}

static void expand(const char *pattern)
{
    size_t length = 0;
    for (; *pattern && length < PATH_MAX; pattern++) {
        bool escapes = *pattern == '%';
        if (escapes && pattern[1] == 'p')
            length += (size_t)snprintf(path + length, sizeof path - length, "%d", (int)getpid());
        else if (escapes && pattern[1] == 'r')
            length += (size_t)snprintf(path + length, sizeof path - length, "%.10s", rank());
        else
            path[length++] = *pattern;
        pattern += escapes && pattern[1] && strchr("pr%", pattern[1]);
    }
    path[length] = '\0';
}

/* -1 with EWOULDBLOCK if another process is tracing to it. Not every file system has locks. */
static int take_file(void)
{
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    struct stat facts;
    if (file < 0 || fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode))
        return file;
    if ((flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && ftruncate(file, 0) == 0)
        return file;
    int cause = errno;
    close(file);
    errno = cause;
    return -1;
}

/* The descriptor stays open, since other threads may be writing to it. */
static void write_text(int file, const char *text, size_t length)
{
    for (ssize_t written; length > 0; text += written, length -= (size_t)written) {
        written = TEMP_FAILURE_RETRY(write(file, text, length));
        if (written < 0) {
            if (atomic_exchange(&trace_file, -1) >= 0)
                fprintf(stderr, "weir: the trace %s ends here: %s\n", path, strerror(errno));
            return;
        }
    }
}

void preload_trace_open(const char *pattern, bool first)
{
    expand(pattern);
    bool has_own_name = first || strstr(pattern, "%p") || strstr(pattern, "%r");
    int file = has_own_name ? take_file() : -1;
    if (file < 0 && (!has_own_name || errno == EWOULDBLOCK)) {
        snprintf(path + strlen(path), sizeof path - strlen(path), ".%d", (int)getpid());
        fprintf(stderr, "weir: another process has the trace's name, so this one writes %s\n", path);
        file = take_file();
    }
    if (file < 0) {
        fprintf(stderr, "weir: cannot write the trace %s: %s\n", path, strerror(errno));
        return;
    }
    clock_gettime(CLOCK_MONOTONIC, &opened);
    atomic_store(&trace_file, file);
    write_text(file, HEADER, sizeof HEADER - 1);
}

static void write_row(int file, const char *action, const preload_event *event, const char *place)
{
    struct timespec now;
    char row[200];
    clock_gettime(CLOCK_MONOTONIC, &now);
    long micros = (now.tv_sec - opened.tv_sec) * 1000000 + (now.tv_nsec - opened.tv_nsec) / 1000;
    long seconds = micros / 1000000;
    int length = snprintf(row, sizeof row, "%ld,%02ld:%02ld:%02ld.%06ld,%s,%p,%zu,%#" PRIxPTR ",%s\n",
                          syscall(SYS_gettid), seconds / 3600, seconds / 60 % 60, seconds % 60, micros % 1000000,
                          action, event->ptr, event->bytes, (uintptr_t)event->stream, place);
    write_text(file, row, (size_t)length);
}

void preload_trace_allocation(const preload_event *event)
{
    static const char *const kinds[] = {"host", "device", "managed", "pinned"};
    int file = atomic_load(&trace_file);
    if (file < 0)
        return;
    char place[32];
    snprintf(place, sizeof place, "%s,%d", kinds[event->kind], event->device);
    write_row(file, "allocate", event, place);
}

void preload_trace_free(const void *ptr, const void *stream)
{
    int file = atomic_load(&trace_file);
    if (file >= 0 && ptr)
        write_row(file, "free", &(preload_event){.ptr = ptr, .stream = stream}, ",");
}
