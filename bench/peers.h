/* peers.h: the allocators in the race, behind one table so that each pays the same calling overhead. */
#pragma once

#include "weir/weir.h"

typedef enum {
    PEER_WEIR_REGISTERED,
    PEER_WEIR_UNREGISTERED,
    PEER_WEIR_STREAMLESS,
    PEER_JEMALLOC,
    PEER_VENDOR_PLAIN,
    PEER_VENDOR_POOLED,
    PEER_COUNT
} peer_id;

/* A failed call ends the program with a message. */
typedef struct {
    const char *name; /* NULL if the peer cannot run here. */
    void (*open)(const char *conf);
    void *(*allocate)(size_t bytes, void *stream);
    void (*free)(void *ptr, void *stream);
    uint64_t (*driver_allocations)(void); /* NULL if the peer does not tell. */
    size_t (*close)(void);                /* Returns the most memory it held, or 0 if it keeps none. */
} peer;

/* Enters jemalloc in the race, as the yardstick for bookkeeping, or returns why it cannot. */
const char *peer_find_jemalloc(void);

peer peer_get(peer_id id);

/* These end the program with a message if weir fails. */
void require(weir_status status);
uint64_t read_statistic(const char *name);
