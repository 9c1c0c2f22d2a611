/* report.h: the file through which the processes under `weir run` tell it what they did.
 *
 * They all map it and count in place, so the figures survive a crash and nothing runs at exit. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "weir/weir.h"

#define PRELOAD_REPORT_VARIABLE "WEIR_RUN_REPORT"

/* Where an allocation went: to the pool, or for one of these reasons to the driver. */
typedef enum {
    PRELOAD_POOLED,
    PRELOAD_PASSED_NOT_POOLING, /* preload.pooling=off, or weir could not start. */
    PRELOAD_PASSED_GRAPH,       /* A graph owns it: it was allocated on a capturing stream, or as a node. */
    PRELOAD_PASSED_CAPTURE,     /* A capture was open. */
    PRELOAD_PASSED_POOL,        /* Its memory pool is exportable, limited, shared with peers or not on the device. */
    PRELOAD_PASSED_CONTEXT,     /* The context is not primary. */
    PRELOAD_PASSED_FLAGS,       /* Flags or a kind of memory that weir cannot stand in for. */
    PRELOAD_PASSED_VIRTUAL,     /* The program maps its own memory, as with cuMemCreate. */
    PRELOAD_PASSED_ARRAY,       /* A CUDA array. */
    PRELOAD_PASSED_UPSTREAM,    /* From a function of <weir/segments.h>. */
    PRELOAD_PASSED_FAILURE      /* weir failed, and not for lack of memory. */
} preload_route;

enum {
    PRELOAD_ROUTES = PRELOAD_PASSED_FAILURE + 1,
    PRELOAD_REPORT_KINDS = WEIR_PINNED + 1,
    PRELOAD_REPORT_ROWS = 4096,
    PRELOAD_REFUSAL_BYTES = 2048
};

/* One process's figures. Processes beyond the last row share rows, which then understate the last two. */
typedef struct {
    _Alignas(64) atomic_uint_fast64_t allocations[PRELOAD_ROUTES];
    atomic_uint_fast64_t bytes[PRELOAD_ROUTES];
    atomic_int rank; /* Plus one, or 0 for none. */
    atomic_uint_fast64_t call_nanoseconds;
    atomic_uint_fast64_t wait_nanoseconds;
    atomic_uint_fast64_t price_nanoseconds;  /* What the driver might have taken for the pooled blocks. */
    atomic_uint_fast64_t passed_nanoseconds; /* The part of the calls' time that went to the driver's blocks. */
    atomic_uint_fast64_t driver_allocations[PRELOAD_REPORT_KINDS];
    atomic_uint_fast64_t peak_held_bytes[PRELOAD_REPORT_KINDS];
} preload_report_row;

/* One thread's quick calls. It counts with no atomic step, so threads beyond the last slate share one and may lose
 * counts. */
typedef struct {
    _Alignas(64) atomic_uint_fast64_t allocations;
    atomic_uint_fast64_t call_nanoseconds;
    atomic_uint_fast64_t price_nanoseconds;
} preload_report_slate;

typedef struct {        // NOLINT(clang-analyzer-optin.performance.Padding)
    size_t struct_size; /* A preload of another layout leaves the file alone. */
    atomic_bool loaded; /* Some process had the preload. */
    atomic_uint processes;
    atomic_uint threads;
    atomic_uint_fast64_t began; /* When the first process loaded the preload. */
    atomic_uint refusals;
    atomic_uint_fast64_t unshared;
    char first_refusal[PRELOAD_REFUSAL_BYTES];

    /* These belong to the `weir run` processes that share the report. */
    unsigned member_count;
    int members[PRELOAD_REPORT_ROWS]; /* Their ranks. */
    uint64_t latest_arrival;
    atomic_uint_fast64_t events_told;

    preload_report_row rows[PRELOAD_REPORT_ROWS];
    preload_report_slate slates[PRELOAD_REPORT_ROWS];
} preload_report;

/* Nanoseconds. */
static inline uint64_t preload_report_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* -1 unless it is a report that cannot shrink. On another node, the name may be any process's descriptor. */
static inline int preload_report_open(const char *name)
{
    struct stat facts;
    size_t struct_size = 0;
    bool fits = stat(name, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size == sizeof(preload_report);
    int file = fits ? open(name, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return -1;
    int seals = fcntl(file, F_GET_SEALS);
    if (seals > 0 && (seals & F_SEAL_SHRINK) && pread(file, &struct_size, sizeof struct_size, 0) > 0 &&
        struct_size == sizeof(preload_report))
        return file;
    close(file);
    return -1;
}
