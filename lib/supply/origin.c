#include "lib/supply/origin.h"

#include "lib/backend/watched.h"
#include "lib/base/status.h"
#include "lib/heap/segment.h"
#include "lib/supply/callback.h"

typedef struct {
    const weir_upstream *upstream;
    void *base;
    size_t bytes;
    int result;
} call;

static void run_allocate(void *argument)
{
    call *self = argument;
    self->base = self->upstream->base;
    if (self->upstream->allocate)
        self->result = self->upstream->allocate(&self->base, self->bytes, self->upstream->context);
}

static void run_release(void *argument)
{
    call *self = argument;
    self->result = self->upstream->release(self->base, self->bytes, self->upstream->context);
}

static void run_forget(void *argument)
{
    call *self = argument;
    self->upstream->forget(self->base, self->bytes, self->upstream->context);
}

/* No segment is shorter than a granule, so none fits between two probes. */
static bool overlaps_a_segment(uintptr_t base, size_t bytes)
{
    weir_segment_facts facts;
    for (size_t offset = 0; offset < bytes; offset += WEIR_GRANULE) {
        if (weir_segment_find(base + offset, &facts))
            return true;
    }
    return weir_segment_find(base + bytes - 1, &facts) != NULL;
}

static weir_status check_supplied(weir_allocation *allocation)
{
    void *base = allocation->base;
    /* After a reset, new memory may have the address of a dead segment, which must be forgotten first. */
    int reset = weir_find_reset(WEIR_EVERY_DEVICE);
    if (reset != WEIR_NO_DEVICE)
        return weir_fail_reset(reset);
    if (overlaps_a_segment((uintptr_t)base, allocation->bytes)) {
        allocation->base = NULL; /* Releasing it would take it from its present users. */
        return weir_fail(WEIR_ERR_INVALID,
                         "the upstream's %s at %p overlap memory that weir has already; under weir run, allocate it "
                         "inside the upstream's allocate function, whose calls are not pooled",
                         weir_describe_size(allocation->bytes).text, base);
    }
    if ((uintptr_t)base % WEIR_ALIGNMENT != 0)
        return weir_fail(WEIR_ERR_INVALID, "the upstream's allocate function gave %p, which is not 256-byte aligned",
                         base);
    return WEIR_OK;
}

/* A range is taken with its device current too, since from then on weir watches that for a reset. */
weir_status weir_origin_allocate(weir_origin *origin, weir_allocation *allocation)
{
    if (weir_origin_is_driver(origin))
        return weir_backend_allocate(allocation);
    call self = {.upstream = &origin->upstream, .bytes = allocation->bytes};
    if (origin->upstream.base && (self.bytes > origin->upstream.bytes || atomic_exchange(&origin->range_taken, true)))
        return WEIR_OK;
    WEIR_TRY(weir_call_back(allocation->device, run_allocate, &self));
    atomic_store(&origin->refusal, self.result);
    allocation->base = self.result == 0 ? self.base : NULL;
    return allocation->base ? check_supplied(allocation) : WEIR_OK;
}

weir_status weir_origin_release(const weir_origin *origin, const weir_allocation *allocation, bool at_once)
{
    if (weir_origin_is_driver(origin))
        return weir_backend_release(allocation, at_once);
    call self = {&origin->upstream, allocation->base, allocation->bytes, 0};
    if (origin->upstream.release)
        WEIR_TRY(weir_call_back(allocation->device, run_release, &self));
    if (self.result != 0)
        return weir_fail(WEIR_ERR_BACKEND, "the upstream's release function returned %d for the %s at %p", self.result,
                         weir_describe_size(self.bytes).text, self.base);
    return WEIR_OK;
}

void weir_origin_forget(const weir_origin *origin, const weir_allocation *allocation)
{
    if (origin->upstream.forget)
        weir_call_back_anyway(allocation->device, run_forget,
                              &(call){&origin->upstream, allocation->base, allocation->bytes, 0});
}
