#include "bench/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/utf8.h"

enum {
    MOST_DATA_BYTES = 16 << 10
};

#define SOCKET_VARIABLE "WEIR_BENCH_SOCKET"

typedef struct {
    enum {
        MESSAGE_JOB,
        MESSAGE_ALLOW,
        MESSAGE_DONE,
        MESSAGE_FAILED
    } type;
    unsigned seconds;
    void (*job)(void *data);
    _Alignas(max_align_t) char data[MOST_DATA_BYTES];
} message;

static int parent_socket = -1;

static void send_message(int socket, const message *note, size_t data_bytes)
{
    while (send(socket, note, offsetof(message, data) + data_bytes, MSG_NOSIGNAL) < 0 && errno == EINTR)
        continue;
}

/* Returns the bytes of data, or a negative number once the other side is gone. */
static ssize_t receive_message(int socket, message *note)
{
    ssize_t bytes;
    while ((bytes = recv(socket, note, sizeof *note, 0)) < 0 && errno == EINTR)
        continue;
    return bytes - (ssize_t)offsetof(message, data);
}

void process_allow(unsigned seconds)
{
    static message note = {.type = MESSAGE_ALLOW};
    note.seconds = seconds;
    send_message(parent_socket, &note, 0);
}

void process_fail(const char *format, ...)
{
    message note = {.type = MESSAGE_FAILED};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.data, sizeof((outcome){0}).reason, format, arguments);
    va_end(arguments);
    note.data[weir_utf8_whole_length(note.data, strlen(note.data))] = '\0';
    send_message(parent_socket, &note, strlen(note.data) + 1);
    _exit(1);
}

/* `job` stands in for those that the parent names, unless it is NULL. */
static _Noreturn void serve(int socket, void (*job)(void *data))
{
    static message note;
    parent_socket = socket;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A core of a process with a GPU's mappings takes long to write, and a peer's prints must not get into the JSON. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(STDERR_FILENO, STDOUT_FILENO);
    for (ssize_t bytes; (bytes = receive_message(socket, &note)) >= 0;) {
        (job ? job : note.job)(note.data);
        note.type = MESSAGE_DONE;
        send_message(socket, &note, (size_t)bytes);
    }
    _exit(0);
}

void process_serve_as_program(void (*job)(void *data))
{
    const char *socket = getenv(SOCKET_VARIABLE);
    if (socket)
        serve((int)strtol(socket, NULL, 10), job);
}

static _Noreturn void become_program(const process *self)
{
    char socket[16];
    parent_socket = self->socket;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    snprintf(socket, sizeof socket, "%d", self->socket);
    if (fcntl(self->socket, F_SETFD, 0) == 0 && setenv(SOCKET_VARIABLE, socket, 1) == 0)
        execv(self->program[0], (char *const *)self->program);
    process_fail("cannot start %s: %s", self->program[0], strerror(errno));
}

static void start(process *self)
{
    int sockets[2];
    fflush(NULL);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0 || (self->id = fork()) < 0) {
        perror("weir: cannot start a process for the benchmark");
        exit(1);
    }
    bool is_child = self->id == 0;
    close(sockets[!is_child]);
    self->socket = sockets[is_child];
    if (is_child && self->program)
        become_program(self);
    if (is_child)
        serve(self->socket, NULL);
}

/* A child that is already on its way out keeps its own status. */
static int reap(process *self)
{
    int status = 0;
    kill(self->id, SIGKILL);
    while (waitpid(self->id, &status, 0) < 0 && errno == EINTR)
        continue;
    close(self->socket);
    self->id = 0;
    return status;
}

static bool speaks_within(const process *self, unsigned seconds)
{
    int ready;
    while ((ready = poll(&(struct pollfd){self->socket, POLLIN, 0}, 1, (int)seconds * 1000)) < 0 && errno == EINTR)
        continue;
    return ready != 0;
}

void process_stop(process *self)
{
    /* A program's own children would outlast a kill, and give their memory back in another peer's turn. */
    if (self->id && self->program && shutdown(self->socket, SHUT_WR) == 0)
        speaks_within(self, PROCESS_PATIENCE_SECONDS);
    if (self->id)
        reap(self);
}

static outcome explain_end(int status)
{
    outcome result = {OUTCOME_CRASHED, ""};
    if (WIFSIGNALED(status))
        snprintf(result.reason, sizeof result.reason, "signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        snprintf(result.reason, sizeof result.reason, "exited with status %d", WEXITSTATUS(status));
    return result;
}

outcome process_run(process *self, void (*job)(void *data), void *data, size_t bytes)
{
    message note = {.type = MESSAGE_JOB, .seconds = PROCESS_PATIENCE_SECONDS, .job = job};
    outcome result = {OUTCOME_OK, ""};
    if (bytes > sizeof note.data)
        abort();
    if (!self->id)
        start(self);
    memcpy(note.data, data, bytes);
    send_message(self->socket, &note, bytes);
    do {
        if (!speaks_within(self, note.seconds)) {
            reap(self);
            result.kind = OUTCOME_TIMED_OUT;
            snprintf(result.reason, sizeof result.reason, "one pass took more than %u s", note.seconds);
            return result;
        }
        if (receive_message(self->socket, &note) < 0)
            return explain_end(reap(self));
    } while (note.type == MESSAGE_ALLOW);

    if (note.type == MESSAGE_DONE) {
        memcpy(data, note.data, bytes);
    } else {
        reap(self);
        result.kind = OUTCOME_FAILED;
        memcpy(result.reason, note.data, sizeof result.reason - 1);
    }
    return result;
}

outcome process_run_once(void (*job)(void *data), void *data, size_t bytes)
{
    process child = {0};
    outcome result = process_run(&child, job, data, bytes);
    process_stop(&child);
    return result;
}
