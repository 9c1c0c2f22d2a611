#include "cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NOT_RUNNABLE = 126,
    NOT_FOUND = 127,
    KILLED = 128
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

/* A terminal signals its whole foreground group, so the program has those already. A hang-up goes to a session's
 * leader alone. */
static bool is_meant_for_program(const siginfo_t *facts, pid_t program)
{
    if (facts->si_code > 0)
        return facts->si_signo == SIGALRM || (facts->si_signo == SIGHUP && getsid(0) == getpid());
    return facts->si_pid != program && facts->si_pid != getpid();
}

static child_outcome attend(pid_t program, const sigset_t *all)
{
    for (;;) {
        siginfo_t facts;
        int status;
        int number = sigwaitinfo(all, &facts);
        if (number > 0 && is_meant_for_program(&facts, program))
            kill(program, number);
        if (number != SIGCHLD || waitpid(program, &status, WNOHANG | WUNTRACED) != program)
            continue;
        if (!WIFSTOPPED(status))
            return (child_outcome){true, WEXITSTATUS(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0};
        /* A shell's job control must see the stop. After SIGSTOP, whoever sent it may continue the program alone. */
        if (WSTOPSIG(status) != SIGSTOP)
            raise(SIGSTOP);
    }
}

static child_outcome fail_to_start(const char *program, int cause)
{
    fprintf(stderr, "weir: cannot run %s: %s\n", program, strerror(cause));
    return (child_outcome){.exit_status = cause == ENOENT ? NOT_FOUND : NOT_RUNNABLE};
}

child_outcome child_run(char **words)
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
        return attend(program, &all);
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
