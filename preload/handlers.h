/* handlers.h: what the preload does in place of each kind of call. A comment gives the arguments that it reads. */
#pragma once

#include "preload/call.h"

/* ---- allocations.c ---- */

preload_handler preload_allocate_device;           /* ptr, bytes */
preload_handler preload_allocate_async;            /* ptr, bytes, stream */
preload_handler preload_allocate_managed;          /* ptr, bytes, flags */
preload_handler preload_allocate_pinned;           /* ptr, bytes, flags or none */
preload_handler preload_allocate_pitched;          /* ptr, pitch, width, height */
preload_handler preload_allocate_pitched_elements; /* The same, and the size of an element. */
preload_handler preload_allocate_special;          /* ptr, bytes: device memory that weir cannot stand in for */

/* Any other call that can run out of memory. */
preload_handler preload_retry;

/* The program has its own ideas about the driver's pools, so stream-ordered allocations go to them from now on. */
preload_handler preload_customise_pools;

/* ---- frees.c ---- */

preload_handler preload_free;              /* ptr, of any kind */
preload_handler preload_free_on_device;    /* ptr, of device or managed memory */
preload_handler preload_free_pinned;       /* ptr */
preload_handler preload_free_async;        /* ptr of any kind, stream */
preload_handler preload_free_device_async; /* ptr, stream */
preload_handler preload_enable_peers;

/* ---- resets.c ---- */

preload_handler preload_reset_device; /* device */
preload_handler preload_reset_current_device;

/* ---- queries.c ---- */

preload_handler preload_memory_info;        /* free bytes, total bytes */
preload_handler preload_address_range;      /* start, bytes, ptr */
preload_handler preload_pointer_attribute;  /* value, name, ptr */
preload_handler preload_pointer_attributes; /* count, names, values, ptr */
preload_handler preload_attach_managed;     /* stream, ptr, bytes */

/* ---- captures.c ---- */

preload_handler preload_begin_capture;
preload_handler preload_end_capture; /* stream */

/* ---- ipc.c ---- */

preload_handler preload_ipc_export; /* handle, ptr */
preload_handler preload_ipc_close;  /* ptr */

/* ---- cuda_lookup.c ---- */

preload_handler preload_get_proc_address; /* name, function, version, flags, status or none */
