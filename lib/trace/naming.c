#include "lib/trace/naming.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/output.h"
#include "lib/base/pages.h"
#include "lib/base/utf8.h"
#include "lib/trace/number.h"
#include "lib/trace/stack.h"
#include "weir/preload.h"
#include "weir/trace.h"

enum {
    PATIENCE_MILLISECONDS = 30000,
    PLAIN_FRAMES = 6,
    PLAIN_BYTES = PLAIN_FRAMES * 64
};

static bool is_nameless(uint32_t id)
{
    return id && !atomic_load(&weir_stack_at(id)->owner);
}

static bool is_in_weir(uint64_t frame)
{
    return weir_module_of(frame) && strncmp(basename(weir_module_of(frame)->path), "libweir", strlen("libweir")) == 0;
}

/* That of `weir run`, or else the one that was installed with this library. */
static bool find_command(char path[PATH_MAX], const weir_stack *any)
{
    const char *given = secure_getenv(WEIR_RUN_COMMAND_VARIABLE);
    const char *library = is_in_weir(any->frames[0]) ? weir_module_of(any->frames[0])->path : NULL;
    *path = '\0';
    if (given)
        snprintf(path, PATH_MAX, "%s", given);
    else if (library && *library == '/')
        snprintf(path, PATH_MAX, "%.*s../bin/weir", (int)(basename(library) - library), library);
    return access(path, X_OK) == 0;
}

/* A trace with one failed request from each stack. */
static bool write_question(int file, const uint32_t *ids, size_t count)
{
    unsigned char record[8192];
    bool has_module[WEIR_MAX_MODULES + 1] = {true};
    unsigned char *end = weir_put_number(mempcpy(record, WEIR_TRACE_MAGIC, WEIR_TRACE_MAGIC_BYTES), WEIR_TRACE_VERSION);
    bool written = weir_write_all(file, record, (size_t)(end - record));
    for (size_t index = 0; written && index < count; index++) {
        const weir_stack *stack = ids[index] ? weir_stack_at(ids[index]) : NULL;
        for (size_t frame = 0; stack && frame < stack->depth; frame++) {
            bool *has = &has_module[stack->frames[frame] >> WEIR_OFFSET_BITS];
            end = *has ? record : weir_put_module(record, stack->frames[frame]);
            written = written && (*has || weir_write_all(file, record, (size_t)(end - record)));
            *has = true;
        }
        end = stack ? weir_put_stack(record, ids[index]) : record;
        end = weir_put_number(weir_put_number(end, WEIR_TRACE_STACK), ids[index]);
        end = mempcpy(end, (unsigned char[]){WEIR_TRACE_FAILURE, 1, 1}, 3);
        written = written && weir_write_all(file, record, (size_t)(end - record));
    }
    return written && weir_write_all(file, &(unsigned char){WEIR_TRACE_END}, 1);
}

/* The program may reap the child itself, so the answer is judged by its contents and not by an exit status. */
static void run_command(char *command, int question, int answer)
{
    char names[2][64];
    char *variables[2] = {NULL};
    pid_t child;
    snprintf(names[0], sizeof names[0], "/proc/%d/fd/%d", (int)getpid(), question);
    snprintf(names[1], sizeof names[1], "/proc/%d/fd/%d", (int)getpid(), answer);
    for (char **variable = environ; variable && *variable; variable++) {
        if (strncmp(*variable, "LD_LIBRARY_PATH=", strlen("LD_LIBRARY_PATH=")) == 0)
            variables[0] = *variable;
    }
    if (posix_spawn(&child, command, NULL, NULL, (char *[]){command, "name-stacks", names[0], names[1], NULL},
                    variables) != 0)
        return;
    uint64_t deadline = weir_deadline_in(PATIENCE_MILLISECONDS);
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (weir_milliseconds_on(CLOCK_MONOTONIC) > deadline) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

/* It has a line for each stack. The lines stay mapped for good. */
static void read_answer(int file, const uint32_t *ids, size_t count)
{
    struct stat facts;
    size_t bytes = fstat(file, &facts) == 0 ? (size_t)facts.st_size : 0;
    char *line = bytes ? weir_pages_map(bytes + 1) : NULL;
    if (!line || pread(file, line, bytes, 0) != (ssize_t)bytes)
        return;
    for (char *end; count > 0 && (end = strchr(line, '\n')); line = end + 1, ids++, count--) {
        *end = '\0';
        if (*line && is_nameless(*ids))
            atomic_store(&weir_stack_at(*ids)->owner, line);
    }
}

static void ask_command(const uint32_t *ids, size_t count, const weir_stack *any)
{
    char command[PATH_MAX];
    if (!find_command(command, any))
        return;
    int question = memfd_create("weir-stacks", MFD_CLOEXEC);
    int answer = memfd_create("weir-names", MFD_CLOEXEC);
    if (question >= 0 && answer >= 0 && write_question(question, ids, count)) {
        run_command(command, question, answer);
        read_answer(answer, ids, count);
    }
    close(question);
    close(answer);
}

static void name_plainly(weir_stack *stack, char text[PLAIN_BYTES])
{
    size_t first = 0;
    while (first + 1 < stack->depth && is_in_weir(stack->frames[first]))
        first++;
    for (size_t frame = first, length = 0; frame < weir_min(stack->depth, first + PLAIN_FRAMES); frame++) {
        const weir_module *module = weir_module_of(stack->frames[frame]);
        length += weir_format(text + length, PLAIN_BYTES - length, "%s%.40s+%#" PRIx64, length ? " < " : "",
                              module ? basename(module->path) : "?", weir_offset_of(stack->frames[frame]));
    }
    atomic_store(&stack->owner, text);
}

static size_t count_nameless(const uint32_t *ids, size_t count, uint32_t *one)
{
    size_t nameless = 0;
    for (size_t index = 0; index < count; index++) {
        if (is_nameless(ids[index])) {
            nameless++;
            *one = ids[index];
        }
    }
    return nameless;
}

void weir_stacks_name(const uint32_t *ids, size_t count)
{
    uint32_t one = 0;
    int cancel_state;
    int saved_errno = errno;
    if (count_nameless(ids, count, &one) == 0)
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    ask_command(ids, count, weir_stack_at(one));
    size_t left = count_nameless(ids, count, &one);
    char *texts = left ? weir_pages_map(left * PLAIN_BYTES) : NULL;
    for (size_t index = 0; texts && index < count; index++) {
        if (is_nameless(ids[index]))
            name_plainly(weir_stack_at(ids[index]), texts + --left * PLAIN_BYTES);
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

const char *weir_stack_owner(uint32_t id)
{
    return id ? atomic_load(&weir_stack_at(id)->owner) : NULL;
}
