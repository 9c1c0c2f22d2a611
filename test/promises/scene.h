/* scene.h: what the tests of the promises share. Their threads take turns, so nothing here needs a lock. */
#pragma once

#include "test/fake/fake.h"
#include "test/support/gpu_cuda.h"

/* Starts weir on a stand-in of this size, whose gigabytes cost the host nothing. */
void start_device(size_t capacity, const char *conf);

/* ---- Streams ---- */

typedef void *stream_maker(void);

/* From weir_stream_create. */
void *created_stream(void);

/* Two tests with one body, which gets its streams from `new_stream`. */
#define ON_PLAIN_AND_CREATED_STREAMS(suite, name)                                                                      \
    static void name(stream_maker *new_stream);                                                                        \
    Test(suite, name##_on_plain_streams)                                                                               \
    {                                                                                                                  \
        name(gpu_stream);                                                                                              \
    }                                                                                                                  \
    Test(suite, name##_on_created_streams)                                                                             \
    {                                                                                                                  \
        name(created_stream);                                                                                          \
    }                                                                                                                  \
    static void name(stream_maker *new_stream)

typedef struct {
    _Atomic(unsigned) *gates[2];
    size_t steps;
} backlog;

/* Keeps the device two steps behind the host, as one is that always has work queued. Call it once in each step. */
void fall_behind(backlog *behind, void *stream);

/* Runs `step` for each thread in order, `turns` times over. */
void take_turns(size_t threads, size_t turns, void (*step)(size_t thread, size_t turn));

/* Ends a capture that must be valid. Launches the graph too, since that is when the stand-in looks for races in it. */
gpu_executable *end_capture_and_run(void *stream);

/* ---- Blocks: each is written as soon as it is allocated, so that the stand-in sees any early reuse ---- */

typedef struct {
    char *ptr;
    size_t bytes;
} block;

enum {
    FIRST_VALUE = 1,
    USED_VALUE
};

/* What take_block takes, and held_bytes counts. WEIR_DEVICE unless a test sets it. */
extern weir_kind block_kind;

block take_block(size_t bytes, void *stream);
void use_block(block used, void *stream);
void give_block(block given, void *stream);

/* With weir_free. */
void give_block_without_stream(block given);

/* ---- Figures, which come from the driver and the test, not from weir ---- */

size_t held_bytes(void);
size_t peak_live_bytes(void);
uint64_t driver_allocations(void);

#define assert_peak_held_within(bound) check_peak_held((bound), __FILE__, __LINE__)
void check_peak_held(size_t bound, const char *file, int line);

/* ---- Choices, the same on every run ---- */

size_t any_below(size_t end);
size_t any_between(size_t least, size_t most);

/* Spread evenly by logarithm, between two powers of two. */
size_t any_magnitude(size_t least, size_t most);
