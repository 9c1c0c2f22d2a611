/* frees.c: returns each pointer to its owner, whichever call allocated it.
 *
 * No address in weir's memory ever reaches the driver's free: at the start of a segment it would free all of it. */
#include "preload/handlers.h"
#include "preload/notes.h"
#include "preload/peers.h"
#include "preload/pool.h"
#include "preload/resets.h"
#include "preload/tally.h"

enum {
    ON_DEVICE = 1 << WEIR_DEVICE | 1 << WEIR_MANAGED,
    PINNED = 1 << WEIR_PINNED
};

/* The device's work could not be waited for. */
enum {
    NOT_AWAITED = -1
};

typedef struct {
    const preload_vendor *vendor;
    void *ptr;
    weir_pointer_attributes attributes;
    bool is_pooled;
    bool is_at_home; /* The thread is known to have the primary context of the block's device. */
    uint64_t began;
    uint64_t waited; /* The time that the device's work took, which is not the allocator's. */
} release;

/* The driver's own free is the one wait for a device that ruins no capture, and it fails where the program's would. A
 * device too full for the scrap is no reason for a free to fail. */
static int wait_beside_capture(const preload_vendor *vendor, int device)
{
    int result = vendor->imitate_free(device);
    if (result != PRELOAD_OUT_OF_MEMORY)
        return result;
    vendor->clear_error();
    return NOT_AWAITED;
}

/* The vendor's code, or NOT_AWAITED. */
static int synchronize(release *block, int device)
{
    bool alone = preload_hold_off_captures();
    uint64_t began = preload_tally_now();
    int result = alone ? block->vendor->synchronize(device) : wait_beside_capture(block->vendor, device);
    if (alone)
        preload_leave_pool();
    block->waited += preload_tally_now() - began;
    return result;
}

/* Whether the block is weir's. If not, it is recorded before the driver can reuse its address. */
static bool begin(const preload_call *call, void *stream, release *block)
{
    *block = (release){.vendor = preload_vendor_of(call), .ptr = (void *)call->words[0], .began = preload_tally_now()};
    int current = stream ? -1 : preload_known_device(block->vendor, &(uint64_t){0});
    bool owned = preload_owns(block->vendor, block->ptr, &block->attributes);
    block->is_at_home = owned && block->attributes.device == current;
    owned = block->is_at_home || (owned && preload_still_owns(block->vendor, block->ptr, &block->attributes));
    block->is_pooled = owned;
    if (!owned && block->ptr)
        preload_weir()->record_passed_free(block->ptr, stream);
    return owned;
}

static int finish(const release *block, int result)
{
    if (block->ptr)
        preload_tally_free(block->is_pooled, block->began, block->waited);
    return result;
}

static int conclude(const release *block, weir_status status)
{
    return status == WEIR_OK ? PRELOAD_SUCCESS : block->vendor->fail(PRELOAD_INVALID_VALUE);
}

static bool has_peers(const release *block)
{
    return block->attributes.kind == WEIR_DEVICE &&
           (preload_has_peers() || preload_weir()->has_peer_access(block->attributes.owner));
}

static weir_status free_behind_fence(const release *block)
{
    return has_peers(block) ? preload_weir()->free_everywhere(block->ptr) : preload_weir()->free(block->ptr);
}

/* Waits for whatever may be using the block. Unless `fully`, that is only a context which weir cannot fence. */
static int await_users(release *block, bool fully)
{
    int home = block->is_at_home ? WEIR_CURRENT_DEVICE : block->attributes.device;
    int result = fully ? synchronize(block, home) : PRELOAD_SUCCESS;
    int count = 0;
    if (fully && (block->attributes.kind != WEIR_DEVICE || has_peers(block)))
        preload_weir()->device_count(&count);
    for (int device = 0; result == PRELOAD_SUCCESS && device < count; device++)
        result = device == block->attributes.device ? result : synchronize(block, device);
    if (block->is_at_home)
        return result;
    preload_place place = block->vendor->locate(NULL);
    if (result == PRELOAD_SUCCESS && place.device >= 0 && !place.served)
        result = synchronize(block, WEIR_CURRENT_DEVICE);
    return result;
}

/* Before weir has the block, since its next owner may come at once. */
static void leave_nothing_behind(const release *block)
{
    if (preload_note_free(block->ptr, block->attributes.device).advised)
        preload_weir()->withdraw_advice(block->ptr);
}

static int free_pooled(release *block, bool waits)
{
    int result = await_users(block, waits);
    if (result != PRELOAD_SUCCESS && result != NOT_AWAITED)
        return result;
    leave_nothing_behind(block);
    bool idle = waits && result == PRELOAD_SUCCESS;
    return conclude(block, idle ? preload_weir()->free_idle(block->ptr) : free_behind_fence(block));
}

/* The driver does not wait for a block of a memory pool. But a capture that never ends would keep it for good. */
static bool must_wait(const release *block)
{
    return preload_frees_wait() &&
           (!preload_memory_pool_of(block->ptr, block->attributes.device) || preload_capture_is_open());
}

/* The driver's free waits too. Under `weir run` that wait is taken first, so that it is not counted as the driver's. */
static int free_foreign(const preload_call *call, release *block)
{
    if (block->ptr && preload_tally_is_kept() && !preload_is_pooling() && !preload_capture_is_open() &&
        block->vendor->locate(NULL).device >= 0)
        synchronize(block, WEIR_CURRENT_DEVICE);
    return preload_forward(call);
}

static int free_of_kinds(const preload_call *call, unsigned kinds)
{
    release block;
    if (!begin(call, NULL, &block))
        return finish(&block, free_foreign(call, &block));
    if (!((kinds >> block.attributes.kind) & 1))
        return conclude(&block, WEIR_ERR_INVALID);
    return finish(&block, free_pooled(&block, must_wait(&block)));
}

int preload_free(const preload_call *call)
{
    return free_of_kinds(call, ON_DEVICE | PINNED);
}

int preload_free_on_device(const preload_call *call)
{
    return free_of_kinds(call, ON_DEVICE);
}

int preload_free_pinned(const preload_call *call)
{
    return free_of_kinds(call, PINNED);
}

static weir_status free_in_order(const release *block, void *stream, int device)
{
    bool uses_pool = preload_enter_pool();
    /* To weir, the legacy stream in a free is that of the block's device, and to the vendor that of the current one. */
    bool elsewhere = device != block->attributes.device && (!uses_pool || stream == PRELOAD_STREAM_LEGACY);
    weir_status status = elsewhere ? preload_weir()->record_use(block->ptr, stream) : WEIR_OK;
    if (status == WEIR_OK)
        status = uses_pool ? preload_weir()->free_async(block->ptr, stream) : preload_weir()->free(block->ptr);
    if (uses_pool)
        preload_leave_pool();
    return status;
}

static int free_pooled_async(release *block, void *stream)
{
    /* A graph can only free what it allocated, and such memory is the driver's. */
    if (preload_capture_is_open() && block->vendor->is_capturing(stream))
        return conclude(block, WEIR_ERR_INVALID);
    preload_place place = block->vendor->locate(stream);
    leave_nothing_behind(block);
    weir_status status = place.served ? free_in_order(block, stream, place.device) : WEIR_ERR_UNSUPPORTED;
    if (status == WEIR_OK || status == WEIR_ERR_NOT_OWNED)
        return conclude(block, status);

    /* weir cannot follow this stream. If that is because it is broken, the driver says how. */
    int result = block->vendor->synchronize_stream(stream);
    return result == PRELOAD_SUCCESS ? conclude(block, preload_weir()->free(block->ptr)) : result;
}

static int free_async_of_kinds(const preload_call *call, unsigned kinds)
{
    release block;
    void *stream = preload_stream_of(call, 1);
    if (!begin(call, stream, &block))
        return finish(&block, preload_forward(call));
    if (!((kinds >> block.attributes.kind) & 1))
        return block.vendor->fail(block.attributes.kind == WEIR_MANAGED ? PRELOAD_NOT_SUPPORTED
                                                                        : PRELOAD_INVALID_VALUE);
    return finish(&block, free_pooled_async(&block, stream));
}

int preload_free_async(const preload_call *call)
{
    return free_async_of_kinds(call, ON_DEVICE | PINNED);
}

int preload_free_device_async(const preload_call *call)
{
    return free_async_of_kinds(call, 1 << WEIR_DEVICE);
}
