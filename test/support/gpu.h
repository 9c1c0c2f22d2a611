/* gpu.h: streams and kernels for tests, with no vendor's names. A program links one vendor's side: see gpu_vendor.h. */
#pragma once

#include "test/support/checks.h"

/* Opens the vendor's library, makes device 0 current, and starts weir on it with these options. */
void gpu_start(const char *conf);
void gpu_start_on(int device, const char *conf);

/* Opens every gate, waits, and fails the test on a mismatch, a race or a misuse of the driver. Then stops weir.
 * Call it last in the test's body: Criterion does not count a failure in a fixture. */
void gpu_finish(void);

typedef enum {
    GPU_CAPTURE,
    GPU_GRAPH_LIFETIME, /* weir can tell when a graph is gone, and so can allocate during a capture. */
    GPU_RESET,
    GPU_IDS, /* Contexts and streams have ids. */
    GPU_THREAD_STREAMS,
    GPU_BLOCKING_STREAMS, /* Streams that take turns with the default stream. */
    GPU_DEVICE_EVENTS,    /* A fence for a whole device that does not make the host wait. */
    GPU_CALLBACKS,
    GPU_HINTS,        /* Advice and prefetches can be read back. */
    GPU_PINNED_FLAGS, /* Pinned memory can be mapped and write-combined. */
    GPU_RANGES        /* The vendor tells where an allocation starts. */
} gpu_ability;

/* Why the vendor or this version lacks the ability, or NULL if it has it. Only after gpu_start. */
const char *gpu_lack_of(gpu_ability ability);

/* Ends the test, as skipped, if the ability is missing. Only on the test's own thread. */
void gpu_require(gpu_ability ability);

/* As opposed to a stand-in. */
bool gpu_is_real(void);

weir_memtype gpu_memtype(void);
void gpu_use_device(int device);
int gpu_current_device(void);

/* Resets the current device, and makes it usable by the test again. */
void gpu_reset_device(void);

/* A non-blocking stream on the current device. */
void *gpu_stream(void);
void *gpu_registered_stream(void);
void *gpu_blocking_stream(void);

/* WEIR_STREAM_PER_THREAD, or the default stream where threads have none of their own. */
void *gpu_thread_stream(void);

/* The stream's queued work still runs. */
void gpu_destroy_stream(void *stream);

void gpu_synchronize(void);
void gpu_synchronize_stream(void *stream);

/* Makes `follower` wait for the work queued on `leader`. */
void gpu_follow(void *follower, void *leader);

void gpu_call_back(void *stream, void (*callback)(void *), void *argument);

typedef struct gpu_gate gpu_gate;

/* Holds the stream's later work back until the gate is opened, or the host waits for it. */
gpu_gate *gpu_stall(void *stream);
void gpu_open(gpu_gate *gate);
bool gpu_host_waited_for(const gpu_gate *gate);

/* Holds the stream back a little: for `amount` microseconds, or driver calls on the stand-in. */
void gpu_delay(void *stream, uint32_t amount);

void gpu_fill(void *stream, void *ptr, size_t bytes, uint32_t value);

/* A mismatch fails the test in gpu_finish. */
void gpu_expect(void *stream, const void *ptr, size_t bytes, uint32_t value);

/* Tells the stand-in that the host touches the range now. */
void host_access(const void *ptr, size_t bytes, bool writes);

void host_fill(void *ptr, size_t bytes, uint32_t value);
void host_expect(const void *ptr, size_t bytes, uint32_t value);

/* Memory straight from the vendor, on the current device. Pinned memory is for every device. */
char *gpu_take_foreign(size_t bytes, weir_kind kind);

/* Not for pinned memory. */
void gpu_free_foreign(void *ptr);

/* The start of the vendor's allocation. */
void *gpu_base_of(const void *ptr);

typedef enum {
    GPU_READ_MOSTLY,        /* 0 or 1. */
    GPU_PREFERRED_LOCATION, /* These two are a device, WEIR_CPU or GPU_NOWHERE. */
    GPU_LAST_PREFETCH
} gpu_hint;

enum {
    GPU_NOWHERE = -3
};

int gpu_hint_of(const void *ptr, size_t bytes, gpu_hint hint);

/* Whether pinned memory is for every device, mapped and write-combined. */
bool gpu_has_all_pinned_flags(void *ptr);

void gpu_begin_capture(void *stream);

/* Whether the capture was still valid. Its graph is destroyed. */
bool gpu_end_capture(void *stream);

/* The rest need GPU_GRAPH_LIFETIME. If a launch outlives its graph, a real driver tells weir a little after the launch
 * is done, from a thread of its own. The stand-in does so within the first driver call that finds it done. */

typedef struct gpu_graph gpu_graph;
typedef struct gpu_executable gpu_executable;

typedef enum {
    GPU_CAPTURE_GLOBAL,
    GPU_CAPTURE_THREAD_LOCAL,
    GPU_CAPTURE_RELAXED
} gpu_capture_mode;

void gpu_begin_capture_as(void *stream, gpu_capture_mode mode);

/* The capture must still be ended. */
void gpu_ruin_capture(void *stream);

/* NULL if the capture failed. */
gpu_graph *gpu_end_capture_as_graph(void *stream);
gpu_graph *gpu_clone_graph(gpu_graph *graph);
void gpu_destroy_graph(gpu_graph *graph);

gpu_executable *gpu_instantiate(gpu_graph *graph);

/* The graph must have the same shape as the executable's. */
void gpu_update_executable(gpu_executable *executable, gpu_graph *graph);
void gpu_launch_executable(void *stream, gpu_executable *executable);
void gpu_destroy_executable(gpu_executable *executable);

/* Ends the test unless a vendor's call gave 0. */
void check_vendor(unsigned result, const char *call, const char *file, int line);
