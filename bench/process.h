/* process.h: runs jobs in a child process, so that a crash or a hang spoils one figure and not the race.
 *
 * The child is forked for its first job and kept for the next. The parent must never start a driver or weir. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

typedef enum {
    OUTCOME_SKIPPED,
    OUTCOME_OK,
    OUTCOME_REFUSED, /* The peer could not even start. */
    OUTCOME_FAILED,
    OUTCOME_CRASHED,
    OUTCOME_TIMED_OUT
} outcome_kind;

typedef struct {
    outcome_kind kind;
    char reason[1024];
} outcome;

typedef struct {
    pid_t id; /* 0 while there is no child. */
    int socket;
    /* If not NULL, the child runs these words, which lead to process_serve_as_program. No pointer is of use to it. */
    const char *const *program;
} process;

enum {
    /* For loading libraries, starting the driver and the like. */
    PROCESS_PATIENCE_SECONDS = 120
};

/* The job gets a copy of `data`, and its changes come back if all goes well. A pointer in it must be older than the
 * child. The child is gone after any other outcome. */
outcome process_run(process *self, void (*job)(void *data), void *data, size_t bytes);
outcome process_run_once(void (*job)(void *data), void *data, size_t bytes);
void process_stop(process *self);

/* Runs `job` for whatever job the parent names. Returns only if no such parent started this program. */
void process_serve_as_program(void (*job)(void *data));

/* For a job: gives it this long from now, until it ends or asks again. It starts with PROCESS_PATIENCE_SECONDS. */
void process_allow(unsigned seconds);

/* For a job: ends the child with OUTCOME_FAILED. */
_Noreturn __attribute__((format(printf, 1, 2))) void process_fail(const char *format, ...);
