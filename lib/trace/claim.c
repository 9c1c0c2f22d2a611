#include "lib/trace/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/output.h"
#include "lib/config/launcher.h"
#include "weir/preload.h"
#include "weir/trace.h"

enum {
    MAX_OTHER_NAMES = 100
};

static bool is_behind(int descriptor, const struct stat *file)
{
    struct stat facts;
    return fstat(descriptor, &facts) == 0 && facts.st_dev == file->st_dev && facts.st_ino == file->st_ino;
}

static bool holds_a_trace(int descriptor)
{
    char start[WEIR_TRACE_MAGIC_BYTES];
    return pread(descriptor, start, sizeof start, 0) == sizeof start &&
           memcmp(start, WEIR_TRACE_MAGIC, sizeof start) == 0;
}

static bool is_of_this_run(const struct stat *file)
{
    const char *began = getenv(WEIR_RUN_BEGAN_VARIABLE);
    return began && (long long)file->st_mtim.tv_sec * 1000000000 + file->st_mtim.tv_nsec >= strtoll(began, NULL, 10);
}

/* The lock lasts as long as the descriptor. Not every file system has locks. */
static weir_status empty_out(const char *name, int descriptor, bool *taken)
{
    struct stat facts;
    *taken = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (*taken)
        return WEIR_OK;
    if (fstat(descriptor, &facts) != 0)
        return weir_fail_to_write_trace(name, strerror(errno));
    if (facts.st_size > 0 && !holds_a_trace(descriptor))
        return weir_fail_to_write_trace(name,
                                        "it holds something other than a trace; remove it, or choose another name");
    *taken = facts.st_size > 0 && is_of_this_run(&facts);
    return *taken || ftruncate(descriptor, 0) == 0 ? WEIR_OK : weir_fail_to_write_trace(name, strerror(errno));
}

/* A program that has closed one of them would otherwise print into the trace. */
static int open_above_standard_streams(const char *name, int flags)
{
    int low = open(name, flags | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666);
    if (low < 0 || low > STDERR_FILENO)
        return low;
    int high = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(low);
    return high;
}

/* `*descriptor` is -1 if another process has the name. */
static weir_status try_name(const char *name, int *descriptor)
{
    struct stat facts;
    bool exists = stat(name, &facts) == 0;
    bool regular = !exists || S_ISREG(facts.st_mode);
    if (exists && regular && (is_behind(STDOUT_FILENO, &facts) || is_behind(STDERR_FILENO, &facts)))
        return weir_fail_to_write_trace(name, "the program's own output goes there");
    *descriptor = open_above_standard_streams(name, regular ? O_RDWR | O_CREAT : O_WRONLY);
    if (*descriptor < 0)
        return weir_fail_to_write_trace(name, strerror(errno));
    bool taken = false;
    weir_status status = regular ? empty_out(name, *descriptor, &taken) : WEIR_OK;
    if (status != WEIR_OK || taken) {
        close(*descriptor);
        *descriptor = -1;
    }
    return status;
}

weir_status weir_trace_claim(const char *pattern, char name[WEIR_TRACE_NAME_BYTES], int *descriptor)
{
    struct stat facts;
    if (!weir_expand_file_name(pattern, name))
        return weir_fail_to_write_trace(pattern, strerror(ENAMETOOLONG));
    /* Ranks on other nodes may not see this one's lock. */
    bool special = stat(name, &facts) == 0 && !S_ISREG(facts.st_mode);
    if (weir_launcher_rank() > 0 && !weir_file_name_is_personal(pattern) && !special)
        snprintf(name + strlen(name), WEIR_TRACE_NAME_BYTES - strlen(name), ".%u", weir_launcher_rank());
    WEIR_TRY(try_name(name, descriptor));
    if (*descriptor >= 0)
        return WEIR_OK;
    size_t length = strlen(name);
    for (int count = 0; *descriptor < 0; count++) {
        if (count == MAX_OTHER_NAMES)
            return weir_fail_to_write_trace(name, "other processes have this name and those before it; put %p in it");
        snprintf(name + length, WEIR_TRACE_NAME_BYTES - length, ".%d%s%.0d", (int)getpid(), count ? "-" : "", count);
        WEIR_TRY(try_name(name, descriptor));
    }
    weir_say("the trace's name is taken, so this process writes %s", name);
    return WEIR_OK;
}
