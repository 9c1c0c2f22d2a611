/* ipc.h: legacy IPC of pooled blocks.
 *
 * The driver can only export a whole segment, and a peer's mapping starts at its base. So the handle of a block further
 * in also carries the block's place, which the peer's preload adds. A block at the base needs no more than the driver's
 * own handle, which any peer can open.
 *
 * Open MPI gets that only for a block that can have no neighbour. Otherwise it would take a short block at the base for
 * a longer one that was there before, and then evict the entry, while a copy uses it, to make way for a neighbour. */
#pragma once

#include "preload/call.h"
#include "preload/ipc_handle.h"

int preload_ipc_open(preload_function *function, void **ptr, const preload_ipc_handle *handle, unsigned flags);

/* A reset has closed what was open on the device. */
void preload_ipc_forget(int device);

/* The block of another process, open in this one, that holds the address. */
bool preload_ipc_find(const void *ptr, preload_range *block);
