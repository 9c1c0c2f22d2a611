/* fake.h: what a test can ask of the stand-in driver, beyond the driver's own functions.
 *
 * The stand-in runs the kernels of test/support/kernels.h by name, and reports two accesses that conflict without being
 * ordered, whether or not they happened to collide. It also reports misuse, such as a stale handle. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int devices;
    size_t capacity; /* Of each device. */
    int version;
    bool packs_allocations;    /* They then lie back to back, and are only 256-byte aligned. */
    bool rejects_host_queries; /* A query of pageable memory is an error, not an empty answer. */
    bool fills_ipc_handles;    /* They then have hardly a zero byte. */
    bool peer_keeps_exports;   /* Freeing an exported allocation gives no memory back. */
    bool loosens_edges; /* Edges that are captured meanwhile are said to be programmatic. They still order work. */
    bool is_launching;  /* Each stream that has launched a graph is still at it, and loses every wait for an event. */
    bool moves_registered_memory; /* The last device says that it cannot use the host's pointer to it. */
    bool lacks_concurrent_access;
    bool lacks_vmm;
    bool lacks_rdma;
    bool lacks_stream_values;
    size_t granularity;   /* What the driver says that it is for mapped memory, if not 0. */
    size_t touched_bytes; /* If not 0, work moves data only this far into its range. Order is checked for all. */
    unsigned copy_delay;  /* So many driver calls pass before a copy runs, unless the host waits for it. */
    bool speaks; /* For a program that cannot ask: it aborts at a violation, and prints its IPC traffic at exit. */
} fake_machine;

/* cuGetProcAddress has another cuMemFree from this version on. */
#define FAKE_FUTURE_VERSION 99000

/* One 16 GiB device with CUDA 13.0. Change it before the first driver call. */
extern fake_machine fake_gpu;

/* Makes calls fail with `result`: the `nth` from now, and `count - 1` more. A NULL name means any function. */
void fake_fail(const char *name, unsigned nth, unsigned count, unsigned result);
unsigned fake_failures_injected(void);

/* Runs `hook` at the start of each call of one function, outside the stand-in's lock. NULL removes it. */
void fake_set_hook(const char *name, void (*hook)(void));

/* A NULL name means all functions. */
uint64_t fake_call_count(const char *name);

/* The last function of CUDA to give an error that compute-sanitizer would report, or NULL. */
const char *fake_last_failed_call(void);

/* Physical pages count, mapped or not. */
size_t fake_allocation_count(void);
size_t fake_range_count(void);

/* Allocated or registered. */
size_t fake_pinned_bytes(void);
size_t fake_event_count(void);

/* Those that were created, and so not the default streams. Only on CUDA. */
size_t fake_stream_count(void);

/* A capture counts once, until it has no graph, clone, executable or unfinished launch. */
size_t fake_graph_count(void);

/* Declares that the host reads or writes a range now. */
void fake_host_access(const void *ptr, size_t bytes, bool writes);

/* Describes the first race or misuse, or is NULL if there was none. */
const char *fake_first_violation(void);
void fake_clear_violations(void);
