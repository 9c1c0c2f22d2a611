/* ipc_handle.h: packs the driver's IPC handle of a segment, and the place of a block in it, into one handle. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    unsigned char bytes[64];
} preload_ipc_handle;

typedef struct {
    preload_ipc_handle segment;
    uint64_t offset; /* Both are below 2^48. */
    uint64_t bytes;
} preload_ipc_block;

/* False if the driver's handle leaves too little room. */
bool preload_ipc_pack(const preload_ipc_block *block, preload_ipc_handle *handle);

/* False for a handle that was not packed. */
bool preload_ipc_unpack(const preload_ipc_handle *handle, preload_ipc_block *block);
