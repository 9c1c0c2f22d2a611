/* allocations.c: serves an allocation from weir where it can stand in for the driver, and passes on the rest.
 *
 * A call that the driver would reject is passed on too, so that the error is the driver's own. */
#include <limits.h>
#include <unistd.h>

#include "preload/captures.h"
#include "preload/handlers.h"
#include "preload/pool.h"
#include "preload/resets.h"
#include "preload/tally.h"

/* CUDA and HIP agree on these flags. With unified addressing, all of weir's pinned memory has both. */
enum {
    ATTACH_GLOBAL = 1,
    PINNED_PORTABLE = 1,
    PINNED_MAPPED = 2
};

enum {
    LARGE_DEVICE_BLOCK = 1 << 20
};

typedef struct {
    weir_kind kind;
    size_t bytes;
    bool poolable;
    void *stream; /* NULL if the call has none. */
} request;

static atomic_bool pools_customised;

int preload_retry(const preload_call *call)
{
    int result = preload_forward(call);
    return preload_makes_room(preload_vendor_of(call), result) ? preload_forward(call) : result;
}

int preload_customise_pools(const preload_call *call)
{
    atomic_store(&pools_customised, true);
    return preload_forward(call);
}

/* The driver promises 256 bytes, but gives more, and textures, direct I/O and the export of ranges rely on that.
 * 0 if the request cannot be pooled. */
static size_t alignment_of(const preload_vendor *vendor, const request *wanted, preload_place place)
{
    if (!wanted->poolable || wanted->bytes - 1 >= PTRDIFF_MAX || !place.served)
        return 0;
    size_t least = wanted->kind == WEIR_MANAGED ? vendor->managed_alignment(place.device) : PRELOAD_TEXTURE_ALIGNMENT;
    size_t page = (size_t)getpagesize();
    return least && wanted->bytes >= (wanted->kind == WEIR_DEVICE ? LARGE_DEVICE_BLOCK : page) ? page : least;
}

/* Any failure but a lack of memory leaves the request to the driver. */
static weir_status take_from_pool(const preload_vendor *vendor, const request *wanted, preload_place place, void **ptr)
{
    size_t alignment = alignment_of(vendor, wanted, place);
    if (alignment == 0 || !ptr || !preload_pools(vendor) || !preload_hold_off_captures())
        return WEIR_ERR_UNSUPPORTED;
    void *block;
    weir_status status = preload_weir()->allocate(&block, wanted->bytes, alignment, wanted->kind, wanted->stream);
    /* With nonblocking=true weir leaves trimming to the program, and this program knows nothing of weir. */
    if (status == WEIR_ERR_NO_MEMORY && preload_weir()->trim() == WEIR_OK)
        status = preload_weir()->allocate(&block, wanted->bytes, alignment, wanted->kind, wanted->stream);
    preload_allow_captures();
    if (status == WEIR_OK)
        *ptr = block;
    return status;
}

/* `*pooled` says whether weir served it. */
static int allocate_noting(const preload_call *call, request wanted, bool *pooled)
{
    const preload_vendor *vendor = preload_vendor_of(call);
    void **ptr = (void **)call->words[0];
    uint64_t began = preload_tally_now();
    /* A capturing stream must be asked nothing, and its allocations are passed on anyway. */
    preload_place place = vendor->locate(preload_capture_is_open() ? NULL : wanted.stream);
    if (place.served)
        preload_notice_reset(vendor, place.device);
    weir_status status = take_from_pool(vendor, &wanted, place, ptr);
    *pooled = status == WEIR_OK;
    int result = PRELOAD_SUCCESS;
    if (status == WEIR_ERR_NO_MEMORY) {
        preload_tally_refusal(preload_weir()->last_error());
        result = vendor->fail(PRELOAD_OUT_OF_MEMORY);
    } else if (!*pooled) {
        result = preload_retry(call);
        if (result == PRELOAD_OUT_OF_MEMORY)
            preload_weir()->record_passed_allocation(NULL, wanted.bytes, wanted.kind, place.device, wanted.stream);
    }
    if (result != PRELOAD_SUCCESS || wanted.bytes == 0 || !ptr)
        return result;
    preload_tally_allocation(wanted.kind, *pooled ? PRELOAD_POOLED : PRELOAD_PASSED_NOT_POOLING, wanted.bytes, began);
    if (!*pooled)
        preload_weir()->record_passed_allocation(*ptr, wanted.bytes, wanted.kind, place.device, wanted.stream);
    return result;
}

static int allocate(const preload_call *call, weir_kind kind, bool poolable, void *stream)
{
    bool pooled;
    return allocate_noting(call, (request){kind, call->words[1], poolable, stream}, &pooled);
}

int preload_allocate_device(const preload_call *call)
{
    return allocate(call, WEIR_DEVICE, true, NULL);
}

int preload_allocate_special(const preload_call *call)
{
    return allocate(call, WEIR_DEVICE, false, NULL);
}

int preload_allocate_async(const preload_call *call)
{
    return allocate(call, WEIR_DEVICE, !atomic_load(&pools_customised), preload_stream_of(call, 2));
}

int preload_allocate_managed(const preload_call *call)
{
    return allocate(call, WEIR_MANAGED, (unsigned)call->words[2] == ATTACH_GLOBAL, NULL);
}

int preload_allocate_pinned(const preload_call *call)
{
    return allocate(call, WEIR_PINNED, ((unsigned)call->words[2] & ~(unsigned)(PINNED_PORTABLE | PINNED_MAPPED)) == 0,
                    NULL);
}

static int allocate_rows(const preload_call *call, bool valid)
{
    size_t *pitch = (size_t *)call->words[1];
    size_t width = call->words[2];
    size_t height = call->words[3];
    size_t row_bytes = preload_round_up(width, PRELOAD_TEXTURE_ALIGNMENT);
    bool poolable = valid && pitch && width <= INT_MAX - PRELOAD_TEXTURE_ALIGNMENT && height <= INT_MAX;
    bool pooled;
    int result = allocate_noting(call, (request){WEIR_DEVICE, row_bytes * height, poolable, NULL}, &pooled);
    if (poolable && pooled)
        *pitch = row_bytes;
    return result;
}

int preload_allocate_pitched(const preload_call *call)
{
    return allocate_rows(call, true);
}

int preload_allocate_pitched_elements(const preload_call *call)
{
    unsigned element_bytes = (unsigned)call->words[4];
    return allocate_rows(call, element_bytes == 4 || element_bytes == 8 || element_bytes == 16);
}
