/* turns.c: gives every fault its turn, and names the one that a failure came from. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/fake/fake.h"
#include "test/faults/fault.h"

enum {
    SAMPLE_STRIDE = 11,
    STRUCK = 0,
    NEVER_STRUCK = 77
};

static char description[128];

static void describe_and_die(int number)
{
    if (write(STDERR_FILENO, description, strlen(description)) < 0)
        _exit(EXIT_FAILURE);
    signal(number, SIG_DFL);
    raise(number);
}

void check_no_violation(void)
{
    if (fake_first_violation())
        fprintf(stderr, "%s\n", fake_first_violation());
    assert_that(!fake_first_violation());
}

static void show(int file)
{
    char text[4096];
    ssize_t bytes = pread(file, text, sizeof text, 0);
    fprintf(stderr, "%.*s", (int)(bytes > 0 ? bytes : 0), text);
}

/* What the child prints is shown only if it fails. */
static bool strikes_in_child(fault_trial trial, fault planned)
{
    int status;
    int output = memfd_create("output", 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(output, STDERR_FILENO);
        trial.run(planned);
        _exit(fault_has_struck() ? STRUCK : NEVER_STRUCK);
    }
    assert_that(child > 0 && waitpid(child, &status, 0) == child);
    bool passed = WIFEXITED(status) && (WEXITSTATUS(status) == STRUCK || WEXITSTATUS(status) == NEVER_STRUCK);
    if (!passed)
        show(output);
    assert_that(passed);
    close(output);
    return WEXITSTATUS(status) == STRUCK;
}

static bool strikes(fault_trial trial, fault planned)
{
    static const char *const names[] = {"driver call", "request for the driver's memory", "host allocation"};
    snprintf(description, sizeof description, "That was with %s %" PRIu64 " failing%s.\n", names[planned.kind],
             planned.chances_to_skip + 1, planned.lasts ? ", and all after it" : " once");
    if (trial.needs_new_process)
        return strikes_in_child(trial, planned);
    trial.run(planned);
    return fault_has_struck();
}

void fail_each_call_in_turn(fault_trial trial)
{
    uint64_t stride = getenv("WEIR_TEST_STEPS") ? SAMPLE_STRIDE : 1;
    uint64_t turns[FAULT_HOST_MEMORY + 1] = {0};
    signal(SIGABRT, describe_and_die);
    signal(SIGSEGV, describe_and_die);
    for (fault_kind kind = FAULT_DRIVER_ERROR; kind <= FAULT_HOST_MEMORY; kind++) {
        uint64_t step = kind == FAULT_DRIVER_ERROR ? stride : 1;
        for (int lasts = 0; lasts < 2; lasts++) {
            for (fault planned = {kind, lasts, 0}; strikes(trial, planned); planned.chances_to_skip += step)
                turns[kind]++;
        }
    }
    snprintf(description, sizeof description, "That was after the last fault.\n");
    cr_log_info("%" PRIu64 " runs with driver errors, %" PRIu64 " with refusals and %" PRIu64 " short of host memory",
                turns[FAULT_DRIVER_ERROR], turns[FAULT_DRIVER_REFUSAL], turns[FAULT_HOST_MEMORY]);
    cr_assert(turns[FAULT_DRIVER_ERROR] > 0 && turns[FAULT_DRIVER_REFUSAL] > 0 && turns[FAULT_HOST_MEMORY] > 0);
}
