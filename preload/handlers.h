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
preload_handler preload_allocate_from_pool;        /* ptr, bytes, pool, stream */
preload_handler preload_allocate_with_flags;       /* ptr, bytes, flags */

/* ---- unpooled.c ---- */

preload_handler preload_retry;         /* Any call that can run out of memory. */
preload_handler preload_create_memory; /* handle, bytes */
preload_handler preload_create_array;
preload_handler preload_add_allocation_node;
preload_handler preload_add_node; /* The last word is the node's description. */

/* ---- memory_pools.c ---- */

preload_handler preload_create_pool;  /* pool, properties */
preload_handler preload_destroy_pool; /* pool */
preload_handler preload_choose_pool;
preload_handler preload_set_pool_access;    /* pool, descriptions, count */
preload_handler preload_pool_attribute;     /* pool, name, value */
preload_handler preload_set_pool_attribute; /* pool, name */
preload_handler preload_trim_pool;          /* pool, bytes to keep */

/* ---- peers.c ---- */

preload_handler preload_enable_peers;

/* ---- frees.c ---- */

preload_handler preload_free;              /* ptr, of any kind */
preload_handler preload_free_on_device;    /* ptr, of device or managed memory */
preload_handler preload_free_pinned;       /* ptr */
preload_handler preload_free_async;        /* ptr of any kind, stream */
preload_handler preload_free_device_async; /* ptr, stream */

/* ---- resets.c ---- */

preload_handler preload_reset_device; /* device */
preload_handler preload_reset_current_device;
preload_handler preload_release_context; /* device */

/* ---- free_memory.c ---- */

preload_handler preload_memory_info; /* free bytes, total bytes */

/* ---- queries.c ---- */

preload_handler preload_address_range;         /* start, bytes, ptr */
preload_handler preload_allocation_size;       /* ptr, bytes */
preload_handler preload_describe_pointer;      /* answer, ptr */
preload_handler preload_pointer_attribute;     /* value, name, ptr */
preload_handler preload_pointer_attributes;    /* count, names, values, ptr */
preload_handler preload_set_pointer_attribute; /* value, name, ptr */

/* ---- advice.c ---- */

preload_handler preload_advise;           /* ptr, bytes */
preload_handler preload_prefetch;         /* ptr, bytes */
preload_handler preload_range_attribute;  /* value, size, name, ptr, bytes */
preload_handler preload_range_attributes; /* values, sizes, names, count, ptr, bytes */
preload_handler preload_attach_managed;   /* stream, ptr, bytes, flags */

/* ---- captures.c ---- */

preload_handler preload_begin_capture;          /* stream, mode or none */
preload_handler preload_begin_capture_to_graph; /* stream, graph, nodes, edges, count, mode */
preload_handler preload_begin_relaxed_capture;  /* stream */
preload_handler preload_end_capture;            /* stream. Destroying one ends its capture too. */

/* ---- streams.c ---- */

preload_handler preload_create_stream;  /* stream */
preload_handler preload_destroy_stream; /* stream */

/* ---- ipc.c ---- */

preload_handler preload_ipc_export; /* handle, ptr */
preload_handler preload_ipc_close;  /* ptr */

/* ---- cuda_lookup.c ---- */

preload_handler preload_get_proc_address; /* name, function, version, flags, status or none */
