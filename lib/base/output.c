#include "lib/base/output.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/utf8.h"

weir_muting weir_mute_writes(void)
{
    weir_muting before;
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGPIPE);
    sigaddset(&both, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &both, &before.mask);
    sigpending(&before.pending);
    return before;
}

static void drop_if_new(int number, const weir_muting *before)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    if (!sigismember(&before->pending, number))
        sigtimedwait(&one, NULL, &(struct timespec){0});
}

void weir_unmute_writes(const weir_muting *before)
{
    int cause = errno;
    drop_if_new(SIGPIPE, before);
    drop_if_new(SIGXFSZ, before);
    pthread_sigmask(SIG_SETMASK, &before->mask, NULL);
    errno = cause;
}

bool weir_write_all(int descriptor, const void *bytes, size_t count)
{
    weir_muting before = weir_mute_writes();
    size_t done = 0;
    for (ssize_t written; done < count; done += (size_t)written) {
        written = TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, count - done));
        if (written <= 0)
            break;
    }
    weir_unmute_writes(&before);
    return done == count;
}

void weir_say(const char *format, ...)
{
    int saved_errno = errno;
    char line[PIPE_BUF] = "weir: ";
    va_list arguments;
    va_start(arguments, format);
    weir_vformat(line + strlen(line), sizeof line - strlen(line), format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    line[length] = '\n';
    weir_write_all(STDERR_FILENO, line, length + 1);
    errno = saved_errno;
}
