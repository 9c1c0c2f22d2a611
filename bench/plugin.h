/* plugin.h: how an allocator enters the race of `weir bench`. The built-in ones, weir too, use the same interface.
 *
 * A plugin is a shared library that defines `weir_bench_plugin`. Each of its peers runs in a process of its own, on
 * device 0, whose primary context is current in every thread. */
#ifndef WEIR_BENCH_PLUGIN_H
#define WEIR_BENCH_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any change to this file's types raises it, and `weir bench` refuses every other version. */
#define WEIR_BENCH_VERSION 1

typedef enum {
    WEIR_BENCH_DEVICE = 1,
    WEIR_BENCH_PINNED = 2,
    WEIR_BENCH_MANAGED = 4
} weir_bench_memory;

typedef struct {
    weir_bench_memory memory;
    /* Ends the process, from any call and any thread. The race shows the reason and goes on. */
    void (*fail)(const char *reason);
} weir_bench_setup;

typedef struct {
    const char *name;     /* Up to 31 letters, digits and '_'. */
    const char *settings; /* The library, its version and its settings, for people to read. */
    unsigned memories;    /* The weir_bench_memory values that it serves, or-ed together. */
    bool needs_gpu;       /* With no GPU a stream is a mere name, and no memory is touched. */

    /* Starts an allocator that holds nothing from before. `setup` lasts until close. */
    void (*open)(const weir_bench_setup *setup);

    /* Eight threads may call these at once. A stream is a cudaStream_t, and `bytes` is never 0. An allocation
     * that finds no memory gives NULL, and the allocator must stay usable. */
    void *(*allocate)(size_t bytes, void *stream);
    void (*free)(void *ptr, size_t bytes, void *stream);

    /* Frees a block that was allocated on `home`, after the work queued on `stream`. NULL if `free` can do that. */
    void (*free_elsewhere)(void *ptr, size_t bytes, void *home, void *stream);

    /* Gives all memory back. No block is live, and the device is idle. */
    void (*close)(void);
} weir_bench_peer;

typedef struct {
    unsigned version; /* WEIR_BENCH_VERSION */
    size_t peer_count;
    const weir_bench_peer *peers;
} weir_bench_peers;

__attribute__((visibility("default"))) extern const weir_bench_peers weir_bench_plugin;

#ifdef __cplusplus
}
#endif

#endif
