/* cuda_state.h: what the files of the CUDA face of the model share. */
#pragma once

#include "test/fake/cuda_api.h"
#include "test/fake/model.h"

#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult symbol parameters;
#include "lib/backend/cuda_calls.def"
#include "test/fake/cuda_extra_calls.def"
#include "test/fake/cuda_mpi_calls.def"
#undef WEIR_CUDA_CALL

/* The body of a driver function: `result` is evaluated under the lock, unless a failure was injected. */
#define DRIVER_CALL(result)                                                                                            \
    CUresult outcome = model_begin_call(__func__);                                                                     \
    outcome = outcome ? outcome : (CUresult)(result);                                                                  \
    model_end_call(__func__, outcome != CUDA_SUCCESS && outcome != CUDA_ERROR_NOT_READY);                              \
    return outcome

/* Goes before the definition of a function that UCX patches in place. UCX must move the first 12 bytes of code, and can
 * move only a few kinds of instruction, so the function gets an entry of its own that starts with harmless ones. */
#ifdef __x86_64__
#define PATCHABLE(symbol)                                                                                              \
    __typeof__(symbol)(symbol) __asm__(#symbol ".body");                                                               \
    __asm__(".pushsection .text; .globl " #symbol "; .type " #symbol ", @function; " #symbol ": "                      \
            ".rept 3; mov $0, %eax; .endr; jmp " #symbol ".body; .popsection")
#else
#define PATCHABLE(symbol) __typeof__(symbol)(symbol)
#endif

#define CHECKED(call)                                                                                                  \
    do {                                                                                                               \
        CUresult checked = (call);                                                                                     \
        if (checked != CUDA_SUCCESS)                                                                                   \
            return checked;                                                                                            \
    } while (0)

/* Runs `statement` if `check` gives success, and has the value of `check` either way. */
#define IF_VALID(check, statement) ((check) ? (check) : ((statement), (CUresult)CUDA_SUCCESS))

#define STREAM_LEGACY ((CUstream)1)
#define STREAM_PER_THREAD ((CUstream)2)

/* What a function whose name ends in _ptsz means by a stream. */
#define PER_THREAD(stream) ((stream) ? (stream) : STREAM_PER_THREAD)

typedef struct cuda_node_set cuda_node_set;

/* Where in a capture a stream is, or an event was recorded. It means nothing once that capture has ended. */
typedef struct {
    uint64_t capture;
    const cuda_node_set *after;
} cuda_place;

struct CUstream_st {
    model_queue *queue; /* NULL while the handle is unused. */
    CUcontext context;
    cuda_place place;
    bool has_launched;
};

struct CUgraph_st {
    model_graph *body;
    bool executable;
    model_clock last_launch;
    CUgraph next;
};

struct CUctx_st {
    int device;
    bool active;
    unsigned references;
    uint64_t id; /* New after each reset. */
    struct CUstream_st legacy;
};

/* Fails if the thread has no live context. */
CUresult cuda_current(CUcontext *context);

/* Reports a call that this version of the driver would not have. */
CUresult cuda_require_version(int version);

CUresult cuda_check_device(CUdevice device);
bool cuda_are_peers(int device, int other);

/* ---- cuda_memory.c ---- */

/* What the program can see there, or NULL. */
model_allocation *cuda_allocation_at(uintptr_t address);

/* The same, if it is of this kind and holds the whole range. */
model_allocation *cuda_allocation_of_kind(uintptr_t address, size_t bytes, model_memory_kind kind);

/* Reports an address that a free of that sort cannot take. */
CUresult cuda_find_freeable(uintptr_t address, bool pinned, model_allocation **allocation);

/* ---- cuda_pools.c ---- */

/* Takes a block out of its pool's count, if it has a pool. */
void cuda_leave_pool(model_allocation *allocation);

/* After a synchronisation, pools keep no more than their thresholds. */
void cuda_release_pool_excess(void);

/* ---- cuda_streams.c ---- */

/* The stream itself, for any handle. */
CUresult cuda_find_stream(CUstream handle, CUstream *stream);

/* The same, in order to queue something: that fails on the legacy stream while a blocking one captures. */
CUresult cuda_use_stream(CUstream handle, CUstream *stream);

/* The same, for what cannot be captured, and so ruins the stream's capture. */
CUresult cuda_find_running_queue(CUstream handle, model_queue **queue);

void cuda_drop_streams_and_events(CUcontext context);

/* ---- cuda_captures.c ---- */

typedef enum {
    CUDA_UNLESS_RELAXED,
    CUDA_ALWAYS
} cuda_capture_hazard;

/* Ruins the captures that forbid such a call, and fails if there are any. */
CUresult cuda_disturb_captures(cuda_capture_hazard hazard);

bool cuda_is_captured(cuda_place place);

/* Fails if the place is in a capture that is ruined. */
CUresult cuda_check_capture(cuda_place place);

/* Passes `failure` through. */
CUresult cuda_ruin(cuda_place place, CUresult failure);

/* Fails for the legacy stream while a blocking stream captures. */
CUresult cuda_check_legacy(CUstream stream, bool ruins);

/* The place must be in a capture. */
model_graph *cuda_captured_graph(cuda_place place);

CUresult cuda_capture_work(CUstream stream, model_work work);
CUresult cuda_join_capture(CUstream stream, cuda_place awaited);

/* If a capture began on the stream, it ends with no graph. */
void cuda_abandon_capture(CUstream stream);

/* ---- cuda_graphs.c ---- */

/* Takes over a reference. */
CUgraph cuda_new_graph(model_graph *body);
void cuda_destroy_graph(CUgraph graph);

/* With no `edges`, it fails if something would be lost. */
CUresult cuda_describe_edges(CUgraphEdgeData *edges, size_t count, bool loose);
