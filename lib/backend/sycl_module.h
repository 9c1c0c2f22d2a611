/* sycl_module.h: what libweir.so and libweir_sycl.so agree on. SYCL has no C interface, so the backend is a C++ module.
 *
 * The two may come from different builds. Raise the revision when a type here or in backend.h changes. */
#pragma once

#include "lib/backend/table.h"

#define WEIR_SYCL_REVISION UINT64_C(3)
/* The sizes catch most changes that forget the revision. */
#define WEIR_SYCL_VERSION (WEIR_SYCL_REVISION << 32 | sizeof(weir_backend) << 16 | sizeof(weir_allocation))

typedef struct {
    bool needs_gpu; /* Otherwise any device will do, a CPU included. */
    bool pools_managed;
} weir_sycl_wishes;

/* The module exports one of these, as weir_sycl_exports. */
typedef struct {
    uint64_t version; /* Stays first. */
    /* Comes before the other calls. `report` sets the calling thread's error message. */
    void (*connect)(void (*report)(const char *message));
    weir_status (*open)(weir_backend *backend, weir_sycl_wishes wishes, bool *absent);
    weir_status (*set_context)(const void *context);
    weir_status (*watch_queue)(const void *queue);
    weir_status (*stream_queue)(int device, void *stream, void **queue);
} weir_sycl_module;
