/* allocations.c: serves an allocation from weir where it can stand in for the driver, and passes on the rest.
 *
 * A call that the driver would reject is passed on too, so that the error is the driver's own. */
#include <limits.h>
#include <unistd.h>

#include "preload/handlers.h"
#include "preload/notes.h"
#include "preload/pool.h"
#include "preload/resets.h"
#include "preload/streams.h"
#include "preload/tally.h"

/* CUDA and HIP agree on these flags. With unified addressing, all of weir's pinned memory has both. */
enum {
    PINNED_PORTABLE = 1,
    PINNED_MAPPED = 2
};

typedef struct {
    weir_kind kind;
    size_t bytes;
    bool poolable;    /* Its flags and shape are ones that weir can stand in for. */
    void *stream;     /* NULL if the call has none. */
    void *named_pool; /* NULL for the device's current memory pool. */

    /* Found on the way. */
    preload_place place;
    size_t alignment;
    preload_memory_pool *pool;
    preload_route route;
    bool forbidden; /* By a capture, so the driver should refuse it. */
} request;

/* 0 if the request cannot be pooled. */
static size_t alignment_of(const preload_vendor *vendor, const request *wanted)
{
    if (!wanted->poolable || wanted->bytes - 1 >= PTRDIFF_MAX)
        return 0;
    size_t page = (size_t)getpagesize();
    if (wanted->kind == WEIR_DEVICE)
        return preload_device_alignment(wanted->bytes, page);
    size_t least =
        wanted->kind == WEIR_MANAGED ? vendor->managed_alignment(wanted->place.device) : PRELOAD_TEXTURE_ALIGNMENT;
    return least && wanted->bytes >= page ? page : least;
}

static preload_route choose_route(const preload_vendor *vendor, request *wanted)
{
    bool beside_capture = preload_capture_is_open();
    /* A capturing stream must be asked nothing else. */
    bool captured = beside_capture && wanted->stream && vendor->is_capturing(wanted->stream);
    wanted->place = captured ? vendor->locate(NULL) : preload_locate(vendor, wanted->stream);
    if (captured)
        return PRELOAD_PASSED_GRAPH;
    if (!wanted->place.served)
        return PRELOAD_PASSED_CONTEXT;
    wanted->alignment = alignment_of(vendor, wanted);
    if (wanted->alignment == 0)
        return PRELOAD_PASSED_FLAGS;
    if (preload_weir()->in_callback())
        return PRELOAD_PASSED_UPSTREAM;
    if (!preload_pools(vendor))
        return PRELOAD_PASSED_NOT_POOLING;
    wanted->forbidden = beside_capture && preload_capture_forbids_allocation(vendor);
    if (wanted->forbidden)
        return PRELOAD_PASSED_CAPTURE;
    if (wanted->stream)
        wanted->pool = preload_plain_memory_pool(vendor, wanted->place.device, wanted->named_pool);
    return wanted->stream && !wanted->pool ? PRELOAD_PASSED_POOL : PRELOAD_POOLED;
}

static weir_status ask_weir(const request *wanted, void **block)
{
    return preload_weir()->allocate(block, wanted->bytes, wanted->alignment, wanted->kind, wanted->stream);
}

/* False if memory has run out. After any other failure, the route leads to the driver. */
static bool take_from_pool(const preload_vendor *vendor, request *wanted, void **ptr)
{
    void *block = NULL;
    if (!preload_enter_pool()) {
        wanted->route = PRELOAD_PASSED_CAPTURE;
        return true;
    }
    weir_status status = ask_weir(wanted, &block);
    /* With nonblocking=true weir leaves trimming to the program, and this program knows nothing of weir. */
    if (status == WEIR_ERR_NO_MEMORY) {
        preload_weir()->trim(); /* It goes on past memory that an upstream will not take back. */
        status = ask_weir(wanted, &block);
    }
    if (status == WEIR_OK && wanted->stream)
        preload_learn_stream(vendor, wanted->stream);
    preload_leave_pool();
    if (status != WEIR_OK) {
        wanted->route = PRELOAD_PASSED_FAILURE;
        return status != WEIR_ERR_NO_MEMORY;
    }
    preload_note_allocation((preload_range){block, wanted->bytes}, wanted->kind, wanted->place.device, wanted->pool);
    *ptr = block;
    return true;
}

static int pass_on(const preload_call *call, const request *wanted)
{
    void *const *ptr = (void *const *)call->words[0];
    int result = preload_retry(call);
    if (result == PRELOAD_SUCCESS && wanted->forbidden)
        preload_captures_forbid_nothing();
    if (result == PRELOAD_OUT_OF_MEMORY || (result == PRELOAD_SUCCESS && wanted->bytes > 0 && ptr))
        preload_weir()->record_passed_allocation(result == PRELOAD_SUCCESS ? *ptr : NULL, wanted->bytes, wanted->kind,
                                                 wanted->place.device, wanted->stream);
    return result;
}

static int serve(const preload_call *call, request *wanted)
{
    const preload_vendor *vendor = preload_vendor_of(call);
    void **ptr = (void **)call->words[0];
    uint64_t began = preload_tally_now();
    wanted->poolable = wanted->poolable && ptr;
    wanted->route = choose_route(vendor, wanted);
    if (wanted->route == PRELOAD_POOLED && !take_from_pool(vendor, wanted, ptr)) {
        preload_tally_refusal(preload_weir()->last_error());
        return vendor->fail(PRELOAD_OUT_OF_MEMORY);
    }
    int result = wanted->route == PRELOAD_POOLED ? PRELOAD_SUCCESS : pass_on(call, wanted);
    if (result == PRELOAD_SUCCESS && wanted->bytes > 0)
        preload_tally_allocation(wanted->kind, wanted->route, wanted->bytes, wanted->stream != NULL, began);
    return result;
}

static int allocate(const preload_call *call, weir_kind kind, bool poolable, void *stream)
{
    return serve(call, &(request){.kind = kind, .bytes = call->words[1], .poolable = poolable, .stream = stream});
}

int preload_allocate_device(const preload_call *call)
{
    return allocate(call, WEIR_DEVICE, true, NULL);
}

int preload_allocate_with_flags(const preload_call *call)
{
    return allocate(call, WEIR_DEVICE, (unsigned)call->words[2] == 0, NULL);
}

int preload_allocate_async(const preload_call *call)
{
    return allocate(call, WEIR_DEVICE, true, preload_stream_of(call, 2));
}

int preload_allocate_from_pool(const preload_call *call)
{
    void *pool = (void *)call->words[2];
    return serve(call, &(request){.kind = WEIR_DEVICE,
                                  .bytes = call->words[1],
                                  .poolable = pool != NULL,
                                  .stream = preload_stream_of(call, 3),
                                  .named_pool = pool});
}

int preload_allocate_managed(const preload_call *call)
{
    return allocate(call, WEIR_MANAGED, (unsigned)call->words[2] == PRELOAD_ATTACH_GLOBAL, NULL);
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
    request wanted = {.kind = WEIR_DEVICE, .bytes = row_bytes * height, .poolable = poolable};
    int result = serve(call, &wanted);
    if (poolable && wanted.route == PRELOAD_POOLED)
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
