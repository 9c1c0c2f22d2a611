#include "cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"

enum {
    NOT_RUNNABLE = 126,
    NOT_FOUND = 127,
    KILLED = 128,
    WITNESS_NANOSECONDS = 50000000 /* A launcher may signal its processes one by one. */
};

/* What the program would have inherited. */
typedef struct {
    sigset_t mask;
    struct sigaction on_child;
    pid_t parent;
} inheritance;

static _Noreturn void become(char **words, const inheritance *original, int failure_pipe)
{
    /* SIGKILL cannot be passed on by hand. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != original->parent)
        _exit(NOT_RUNNABLE);
    sigaction(SIGCHLD, &original->on_child, NULL);
    sigprocmask(SIG_SETMASK, &original->mask, NULL);
    execvp(words[0], words);
    int cause = errno;
    _exit(write(failure_pipe, &cause, sizeof cause) == sizeof cause ? NOT_FOUND : NOT_RUNNABLE);
}

/* Terminals and launchers signal a whole group, and the program must not get those twice. Nothing in a signal tells, so
 * a second child in the group says whether it got the signal too. */
typedef struct {
    pid_t process;
    int socket;
} witness;

static witness start_witness(void (*last_will)(void))
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (witness){-1, -1};
    pid_t process = fork();
    close(ends[process == 0 ? 0 : 1]);
    if (process != 0)
        return (witness){process, ends[0]};
    prctl(PR_SET_NAME, "signal-witness"); /* So that `pkill weir` misses it. */
    for (int number; read(ends[1], &number, sizeof number) == sizeof number;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        bool seen = sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = WITNESS_NANOSECONDS}) == number;
        if (write(ends[1], &seen, sizeof seen) != sizeof seen)
            break;
    }
    if (last_will)
        last_will();
    _exit(0);
}

static bool came_to_weir_alone(const siginfo_t *facts, pid_t program, witness other)
{
    bool seen = false;
    if (facts->si_signo == SIGCHLD)
        return false;
    if (write(other.socket, &facts->si_signo, sizeof facts->si_signo) != sizeof facts->si_signo ||
        read(other.socket, &seen, sizeof seen) != sizeof seen)
        seen = false;
    return !seen && (facts->si_code > 0 || (facts->si_pid != program && facts->si_pid != getpid()));
}

static child_outcome attend(pid_t program, const sigset_t *all, witness other)
{
    bool told_to_stop = false;
    bool stopped = false;
    for (;;) {
        siginfo_t facts;
        int status;
        int number = sigwaitinfo(all, &facts);
        if (number > 0 && came_to_weir_alone(&facts, program, other))
            kill(program, number);
        told_to_stop =
            number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || (told_to_stop && number != SIGCONT);
        while (waitpid(program, &status, WNOHANG | WUNTRACED | WCONTINUED) == program) {
            if (WIFEXITED(status) || WIFSIGNALED(status))
                return (child_outcome){true, WEXITSTATUS(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0};
            stopped = WIFSTOPPED(status);
        }
        /* A shell's job control must see the stop. Whoever stopped the program alone may continue it alone. */
        if (stopped && told_to_stop) {
            told_to_stop = false;
            raise(SIGSTOP);
        }
    }
}

static child_outcome attend_with_witness(pid_t program, const sigset_t *all, void (*last_will)(void))
{
    witness other = start_witness(last_will);
    child_outcome outcome = attend(program, all, other);
    if (other.process > 0) {
        kill(other.process, SIGKILL);
        waitpid(other.process, NULL, 0);
    }
    return outcome;
}

static child_outcome fail_to_start(const char *program, int cause)
{
    command_say("cannot run %s: %s", program, strerror(cause));
    return (child_outcome){.exit_status = cause == ENOENT ? NOT_FOUND : NOT_RUNNABLE};
}

child_outcome child_run(char **words, void (*last_will)(void))
{
    inheritance original = {.parent = getpid()};
    sigset_t all;
    int failure_pipe[2];
    if (pipe2(failure_pipe, O_CLOEXEC) != 0)
        return fail_to_start(words[0], errno);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &original.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original.on_child);
    pid_t program = fork();
    if (program == 0)
        become(words, &original, failure_pipe[1]);
    int cause = errno;
    close(failure_pipe[1]);
    bool failed = program < 0 || read(failure_pipe[0], &cause, sizeof cause) == sizeof cause;
    close(failure_pipe[0]);
    if (!failed)
        return attend_with_witness(program, &all, last_will);
    if (program > 0)
        waitpid(program, NULL, 0);
    return fail_to_start(words[0], cause);
}

int child_end_alike(child_outcome outcome)
{
    if (outcome.signal == 0)
        return outcome.exit_status;
    sigset_t one;
    prctl(PR_SET_DUMPABLE, 0); /* weir's core would overwrite the program's. */
    sigaction(outcome.signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigemptyset(&one);
    sigaddset(&one, outcome.signal);
    raise(outcome.signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    return KILLED + outcome.signal;
}
