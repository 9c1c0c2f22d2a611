/* table.h: the one table of operations through which weir reaches a vendor's driver.
 *
 * Every operation is thread-safe, leaves the caller's current device alone, and sets a message when it fails. An
 * operation on a device that was reset, and is not yet forgotten, gives WEIR_ERR_STATE before anything stale reaches
 * the driver. */
#pragma once

#include "lib/config/options.h"
#include "weir/stream.h"

/* As in CUDA. Inside weir the default stream is never NULL. */
#define WEIR_STREAM_LEGACY ((void *)0x1)

/* As opposed to a handle that means another stream on each device. */
WEIR_INLINE bool weir_stream_is_real(const void *stream)
{
    return (uintptr_t)stream > (uintptr_t)WEIR_STREAM_PER_THREAD;
}

/* Drivers take device memory in pages of this size. Allocations of up to half a page share one. */
#define WEIR_DEVICE_PAGE (2 * WEIR_MIB)

typedef struct {
    weir_kind kind;
    int device;
    void *base;
    size_t bytes;
    bool mapped; /* These three are wishes for pinned memory. */
    bool write_combined;
    bool huge_pages;
    bool coarse; /* Managed or pinned memory need be coherent only at synchronisations. A backend may ignore this. */
} weir_allocation;

typedef struct {
    bool capturing;
    uint64_t id; /* Only if the backend has ids and the stream is not capturing. */
} weir_stream_state;

/* A page of device memory, WEIR_DEVICE_PAGE long, that has no address until it is mapped. Never 0. */
typedef uint64_t weir_page;

/* Nodes of a graph. The caller frees `handles`, even after a failure. */
typedef struct {
    size_t count;
    void **handles;
} weir_nodes;

typedef struct {
    const char *name;
    weir_memtype device_memtype;
    int device_count;
    bool has_stream_ids;    /* An id is never given to a second stream, as a handle is. */
    bool has_device_events; /* event_record accepts a NULL stream. */
    bool device_events_ruin_captures;
    bool hides_ending_streams; /* A wait for the device can miss the work of a stream that is being destroyed. */
    bool events_survive_reset; /* And so must still be destroyed. */

    void (*close)(void);

    weir_status (*current_device)(int *device);
    weir_status (*set_device)(int device);
    /* The current device, if device_bind would succeed on it with nothing to do. WEIR_NO_DEVICE proves nothing.
     * This is the one question that the fast paths ask. A backend with no device_bind may leave it NULL. */
    int (*ready_device)(void);
    /* Before a thread gets memory of the device. A thread with no context is left with one. May be NULL. */
    weir_status (*device_bind)(int device);
    /* Runs `work` with the device current and the capture mode relaxed. NULL if the vendor has neither notion. */
    weir_status (*on_device)(int device, void (*work)(void *), void *argument);
    weir_status (*device_describe)(int device, weir_device_attributes *attributes);
    weir_status (*device_bus)(int device, char *address, size_t room); /* Its PCI address. May be NULL. */
    weir_status (*device_free_bytes)(int device, size_t *bytes);
    /* Whether anyone in the process has a context on the device. */
    weir_status (*device_is_active)(int device, bool *active);
    weir_status (*device_synchronize)(int device);
    /* These two are only for the devices of watched.h. The first is false if the driver will not tell.
     * After the second, the next operation on the device starts afresh. */
    bool (*device_was_reset)(int device);
    void (*device_forget)(int device);
    /* Takes or gives up weir's reference to an open context, whose end then shows as a reset. May be NULL. */
    void (*device_hold)(int device, bool holds);
    /* Lets kernels on `device` reach the device memory of `owner`, if `*possible`. NULL if the backend never can. */
    weir_status (*enable_peer)(int device, int owner, bool *possible);

    /* A refusal for lack of memory is WEIR_OK with a NULL base. The base is at least 256-byte aligned. */
    weir_status (*allocate)(weir_allocation *allocation);
    weir_status (*release)(const weir_allocation *allocation);
    /* The same for device memory, with no wait for queued work. WEIR_ERR_UNSUPPORTED if this device cannot, and NULL
     * if none can. After a failure the memory is still the caller's. */
    weir_status (*release_at_once)(const weir_allocation *allocation);
    weir_status (*query_pointer)(const void *ptr, weir_allocation *allocation);
    weir_status (*device_pointer)(int device, void *pinned, void **device_ptr);

    /* For growth=vmm. All are NULL if the backend cannot map pages. None waits for queued work. Ranges and pages
     * outlast a reset, so the three that give them up work on a device that was reset too. */
    /* WEIR_ERR_UNSUPPORTED if this device cannot. A lack of addresses is WEIR_OK with a NULL base. */
    weir_status (*range_reserve)(int device, size_t bytes, void **base);
    weir_status (*range_release)(int device, void *base, size_t bytes);
    /* A refusal for lack of memory is WEIR_OK with the page 0. */
    weir_status (*page_create)(int device, weir_page *page);
    weir_status (*page_destroy)(int device, weir_page page);
    /* Maps all the pages or none, for the device or, with `peers`, for all. WEIR_ERR_NO_MEMORY is a refusal. */
    weir_status (*pages_map)(int device, void *address, const weir_page *pages, size_t count, bool peers);
    weir_status (*pages_unmap)(int device, void *address, size_t count);

    /* In these and below, `device` is the stream's. The driver finds a copy's direction itself. */
    weir_status (*copy)(int device, void *to, const void *from, size_t bytes, void *stream);
    /* Not for pageable memory. */
    weir_status (*fill)(int device, void *ptr, unsigned char value, size_t bytes, void *stream);
    /* `location` is a device or WEIR_CPU. */
    weir_status (*prefetch)(int device, const void *ptr, size_t bytes, int location, void *stream);
    weir_status (*advise)(int device, const void *ptr, size_t bytes, weir_advice advice, int location);

    weir_status (*stream_create)(int device, bool blocking, void **stream);
    weir_status (*stream_destroy)(int device, void *stream);
    weir_status (*stream_query)(int device, void *stream, bool *done);
    weir_status (*stream_synchronize)(int device, void *stream);
    /* `device` is the stream's for the two default streams, and WEIR_NO_DEVICE for a real handle.
     * A stream counts as capturing whenever using it could harm a capture. */
    weir_status (*stream_inspect)(int device, void *stream, weir_stream_state *state);
    /* The fast paths' form, for a real handle: its id plus one. An id that weir knows shows that the stream's device
     * was not reset since. It is 0, which proves nothing, if the stream is capturing or, with `binds`, if device_bind
     * has work to do. A backend may leave it NULL. */
    uint64_t (*stream_key)(void *stream, bool binds);
    /* If a failed capture keeps the driver from telling, this fails and sets the device to WEIR_NO_DEVICE. */
    weir_status (*stream_device)(void *stream, int *device);
    weir_status (*stream_wait)(int device, void *stream, void *event);

    /* Each of these four may be NULL, and leaves the capture valid.
     * `*id` is never given to a second capture. It is 0 if the stream has no capture, or one that has failed. */
    weir_status (*capture_identify)(int device, void *stream, uint64_t *id);
    /* Calls `gone` once, from any thread, when the graph being captured, its copies and their executables are destroyed
     * and their launches are done, or the capture has failed. That may be after `close`. `gone` calls no driver.
     * After a failure here, it may be called or not. */
    weir_status (*capture_watch)(int device, void *stream, void (*gone)(void *context), void *context);
    /* The nodes on which the stream's next work would depend, and those on which a node does. Unless `partial_too`,
     * they leave out an edge that lets two kernels overlap. */
    weir_status (*capture_tips)(int device, void *stream, bool partial_too, weir_nodes *tips);
    weir_status (*node_parents)(int device, void *node, weir_nodes *parents);

    weir_status (*event_create)(int device, void **event);
    void (*event_destroy)(int device, void *event);
    /* A NULL stream means all the work queued on the device. */
    weir_status (*event_record)(int device, void *event, void *stream);
    /* The same for a real stream that stream_key has just identified, so that no reset can have come between.
     * May be NULL. */
    weir_status (*event_record_own)(void *event, void *stream);
    /* Covers the default stream's work without using that stream, which could ruin a capture and would tie the
     * blocking streams together. May be NULL. */
    weir_status (*event_record_behind_default)(int device, void *event);
    weir_status (*event_query)(int device, void *event, bool *done);
    weir_status (*event_synchronize)(int device, void *event);
} weir_backend;

/* The backend in use. Written only while weir starts and stops. */
extern WEIR_HIDDEN weir_backend weir_driver;

WEIR_INLINE weir_status weir_device_bind(int device)
{
    return device != WEIR_NO_DEVICE && weir_driver.device_bind ? weir_driver.device_bind(device) : WEIR_OK;
}

/* `*absent` tells a machine with no such GPU from one whose driver is broken. */
typedef weir_status weir_backend_opener(weir_backend *backend, const weir_config *config, bool *absent);
weir_backend_opener weir_hip_open;
weir_backend_opener weir_cuda_open;
weir_backend_opener weir_sycl_open;
void weir_host_open(weir_backend *backend, const weir_config *config);
