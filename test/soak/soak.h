/* soak.h: what the parts of the soak share.
 *
 * The model is a table of slots, each with a block or a buffer and the value that it holds. Kernels and the host write
 * and check the values, the stand-in checks the order of all accesses, and the statistics must agree with the table. */
#pragma once

#include <stdatomic.h>

#include "test/support/gpu.h"

enum {
    MAX_DEVICES = 2,
    OWN_STREAMS = 2,
    CROWDED_OWN_STREAMS = 6,
    BLOCK_SLOTS = 64,
    LOYAL_BLOCK_SLOTS = 192,
    BUFFER_SLOTS = 8,
    PATIENCE_MILLISECONDS = 20000
};

/* The options of one round. */
typedef struct {
    const char *conf;
    size_t device_limit; /* 0 for none. It moves below this during the round. */
    size_t capacity;     /* Of each device, or 0 for plenty. */
    bool nonblocking;
    bool loyal;      /* Blocks are many, and most stay on one stream. */
    bool crowded;    /* Streams are many, some are short-lived, and most blocks are large and freed on another. */
    bool bounded;    /* What is held is checked against what is in use. */
    bool maps_pages; /* These three hold where the driver allows. */
    bool captures;
    bool releases_when_idle;
} soak_plan;

typedef enum {
    UNREGISTERED,
    REGISTERED,
    MADE_BY_WEIR
} stream_origin;

typedef struct {
    void *handle;
    stream_origin origin;
} soak_stream;

typedef struct {
    gpu_graph *graph;
    gpu_executable *executable;
    int device;
    void *after_input; /* A shared stream that each launch must follow. */
    size_t bytes;      /* What it counts as in use. */
} soak_graph;

typedef struct {
    uint64_t random;
    int device; /* The thread's current one. */
    soak_stream own[MAX_DEVICES][CROWDED_OWN_STREAMS];
    soak_graph graph;
    uint64_t operations;
    uint64_t allocations;
    uint64_t refusals;
} worker;

/* Only the main thread writes this, between rounds. */
typedef struct {
    const soak_plan *plan;
    int devices;
    bool captures;
    bool bounded;
    size_t touched_bytes; /* How far into a range the values are kept. */
} soak_round;

extern soak_round this_round;

/* ---- choices.c ---- */

bool chance(worker *self, unsigned percent);
size_t any_size(worker *self, weir_kind kind);
void use_device(worker *self, int device);
int any_device(worker *self);

/* True for WEIR_OK. False for a lack of memory, which only a round with little of it may give. */
bool granted(worker *self, weir_status status);

/* These give the range a new value, and return it. */
uint32_t write_on_stream(worker *self, void *stream, void *ptr, size_t bytes);
uint32_t write_on_host(worker *self, void *ptr, size_t bytes);
void read_on_stream(worker *self, void *stream, const void *ptr, size_t bytes, uint32_t value);
void read_on_host(const void *ptr, size_t bytes, uint32_t value);

/* ---- bounds.c: device memory is in use from its allocation until the work before its free is done. ---- */

void begin_use(weir_kind kind, size_t bytes);
void end_use(weir_kind kind, size_t bytes);

/* Ends the use behind the work queued on a stream of the current device. */
void end_use_on(void *stream, weir_kind kind, size_t bytes);

/* Once nothing is in use, and the devices are idle. */
void check_bound(void);

/* ---- streams.c: all are of the worker's current device. ---- */

soak_stream open_stream(stream_origin origin);
soak_stream open_any_stream(worker *self);
void close_stream(soak_stream stream);
soak_stream *own_stream(worker *self);
void open_shared_streams(worker *self);
void close_shared_streams(worker *self);
void open_own_streams(worker *self);
void close_own_streams(worker *self);
void replace_a_stream(worker *self);
void *any_stream(worker *self);
void *any_shared_stream(worker *self);

/* One that means the same whichever device is current. */
void *any_named_stream(worker *self);

/* A stream that every thread may use, and that comes after the work queued on `stream`. */
void *shared_stream_after(worker *self, void *stream);

/* ---- blocks.c and buffers.c ---- */

/* False if another thread has the slot that it chose. */
bool step_block(worker *self);
bool step_buffer(worker *self);

/* Takes, uses and frees a block on a stream that lives no longer. */
void use_short_lived_stream(worker *self);

/* Has many small blocks at once on one of the thread's streams, which must not keep them from the others afterwards. */
void use_many_small_blocks(worker *self);

/* Takes and frees one size for so long that an unregistered stream stops fencing its frees. */
void loop_on_own_stream(worker *self);

void open_arenas(void);

/* Checks and frees all that is left. No other thread may be running. Buffers go first, as their sides are blocks. */
void finish_buffers(worker *self);
void finish_blocks(worker *self);

/* ---- graphs.c: a thread has one graph at a time. ---- */

bool has_graph(const worker *self);
void capture_graph(worker *self);

/* Launches the thread's graph, or destroys a part of it. */
void step_graph(worker *self);

/* Once every graph is destroyed, and the devices are idle. */
void await_captured_blocks(void);
