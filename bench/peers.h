/* peers.h: the allocators in the race. The built-in ones are written as a plugin's would be. */
#pragma once

#include "bench/courses.h"

typedef enum {
    PEER_WEIR,
    PEER_POOL,
    PEER_UNPOOLED, /* The vendor's plain calls. */
    PEER_YARDSTICK /* A host allocator, which is no rival. */
} peer_role;

/* Plain data, so that it can travel between processes. */
typedef struct {
    char name[32];
    char settings[256];
    unsigned memories;
    bool needs_gpu;
    peer_role role;
    bool on_default_stream; /* It runs there the courses that have one stream, and no others. */
    bool uses_vmm;
    bool is_guest;      /* Its process is the guest, under `weir run`. */
    bool is_limited;    /* It runs only traces of one thread, whose live peak is known, with a limit just above it. */
    const char *plugin; /* NULL for a built-in one. */
    size_t index;
} peer;

enum {
    MOST_PEERS_FROM_ONE_SOURCE = 16
};

typedef struct {
    const char *plugin;
    size_t count;
    peer peers[MOST_PEERS_FROM_ONE_SOURCE];
} peer_list;

/* All that follows is for a job in a child process. */

/* Fills in the peers of `list->plugin`, or the built-in ones if that is NULL. */
void peers_describe(peer_list *list);

/* Enters jemalloc in the race, as the yardstick for bookkeeping, or returns why it cannot. */
const char *peers_find_jemalloc(void);

const weir_bench_peer *peer_load(const peer *runner);

/* Gives the built-in peers what a plugin has no use for. Call it before each `open`. */
void peers_configure(const char *conf, size_t peak_live_bytes, bool may_run_out);

/* Starts weir and registers the streams. */
void peers_start_weir(const char *conf);
