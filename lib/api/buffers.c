/* buffers.c: the exported functions of buffers. */
#include "lib/api/arguments.h"
#include "lib/buffer/access.h"
#include "lib/buffer/reshape.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/registry.h"

static weir_status check_flags(unsigned flags)
{
    unsigned unknown = flags & ~(unsigned)(WEIR_BUFFER_PAGEABLE | WEIR_BUFFER_MANAGED | WEIR_BUFFER_RESIDENT);
    if (unknown)
        return weir_fail(WEIR_ERR_INVALID, "unknown buffer flags 0x%x", unknown);
    if ((flags & WEIR_BUFFER_MANAGED) && (flags & WEIR_BUFFER_PAGEABLE))
        return weir_fail(WEIR_ERR_INVALID, "a managed buffer has no pageable side; pass one flag or the other");
    return WEIR_OK;
}

static weir_status check_arenas(const weir_store_plan *plan)
{
    const weir_arena *host = plan->arenas[WEIR_SIDE_HOST];
    const weir_arena *device = plan->arenas[WEIR_SIDE_DEVICE];
    bool managed = (plan->flags & WEIR_BUFFER_MANAGED) != 0;
    if (host && (managed || weir_kind_is_on_device(host->kind)))
        return weir_fail(WEIR_ERR_INVALID, managed ? "a managed buffer takes no host arena"
                                                   : "the host arena must hold pinned or pageable memory");
    if (host && host->kind == WEIR_PINNED && (plan->flags & WEIR_BUFFER_PAGEABLE))
        return weir_fail(WEIR_ERR_INVALID, "WEIR_BUFFER_PAGEABLE contradicts a pinned host arena");
    if (device && device->kind != (managed ? WEIR_MANAGED : WEIR_DEVICE))
        return weir_fail(
            WEIR_ERR_INVALID,
            "the device arena holds %s memory; it needs device memory, or managed memory and WEIR_BUFFER_MANAGED",
            weir_kind_name(device->kind));
    return WEIR_OK;
}

/* With init=none a buffer still works, on a pageable host side alone. */
static weir_status create(weir_store_plan *plan, int device, weir_buffer **buffer)
{
    bool managed = (plan->flags & WEIR_BUFFER_MANAGED) != 0;
    bool forbidden;
    WEIR_TRY(check_flags(plan->flags));
    WEIR_TRY(weir_check_size(plan->bytes));
    WEIR_TRY(check_arenas(plan));
    WEIR_TRY(weir_runtime_forbids_gpu(&forbidden));
    weir_arena **device_arena = &plan->arenas[WEIR_SIDE_DEVICE];
    if (!*device_arena && (!forbidden || managed || plan->wrapped[WEIR_SIDE_DEVICE]))
        WEIR_TRY(weir_runtime_arena(managed ? WEIR_MANAGED : WEIR_DEVICE, device, device_arena));
    if (!plan->arenas[WEIR_SIDE_HOST] && !managed) {
        bool pinned = *device_arena && !(plan->flags & WEIR_BUFFER_PAGEABLE);
        WEIR_TRY(weir_runtime_arena(pinned ? WEIR_PINNED : WEIR_HOST, pinned ? (*device_arena)->device : device,
                                    &plan->arenas[WEIR_SIDE_HOST]));
    }
    return weir_store_create(plan, buffer);
}

weir_status weir_buffer_create(size_t bytes, unsigned flags, weir_buffer **buffer)
{
    WEIR_REQUIRE(buffer);
    return weir_buffer_create_in(NULL, NULL, bytes, flags, buffer);
}

weir_status weir_buffer_create_in(weir_arena *host_arena, weir_arena *device_arena, size_t bytes, unsigned flags,
                                  weir_buffer **buffer)
{
    WEIR_REQUIRE(buffer);
    *buffer = NULL;
    return create(&(weir_store_plan){.bytes = bytes, .flags = flags, .arenas = {host_arena, device_arena}},
                  WEIR_CURRENT_DEVICE, buffer);
}

static weir_status check_wrapped_mask(const weir_store_plan *plan)
{
    bool managed = (plan->flags & WEIR_BUFFER_MANAGED) != 0;
    if ((unsigned)plan->valid > WEIR_OFFLOAD_BOTH && plan->valid != WEIR_OFFLOAD_EXTERNAL)
        return weir_fail(WEIR_ERR_INVALID, "a wrapped buffer cannot start with the mask 0x%x", (unsigned)plan->valid);
    if (managed && plan->wrapped[WEIR_SIDE_HOST])
        return weir_fail(WEIR_ERR_INVALID,
                         "a managed buffer has one side; pass its memory as `device`, and NULL as `host`");
    if (plan->wrapped[WEIR_SIDE_HOST] && plan->wrapped[WEIR_SIDE_HOST] == plan->wrapped[WEIR_SIDE_DEVICE])
        return weir_fail(WEIR_ERR_INVALID,
                         "both sides are the same memory; for managed memory use WEIR_BUFFER_MANAGED");
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        if (((unsigned)plan->valid & (1U << side)) && !plan->wrapped[managed ? WEIR_SIDE_DEVICE : side] &&
            plan->bytes > 0)
            return weir_fail(WEIR_ERR_INVALID, "the mask says that the %s side is valid, but its pointer is NULL",
                             weir_side_name(side));
    }
    return WEIR_OK;
}

/* Finds the device too. Where device memory is ordinary memory, any pointer will do for the device side. */
static weir_status check_wrapped_memory(const weir_store_plan *plan, int *device)
{
    weir_pointer_attributes found[2] = {{.struct_size = sizeof found[0]}, {.struct_size = sizeof found[0]}};
    for (weir_side side = WEIR_SIDE_HOST; side <= WEIR_SIDE_DEVICE; side++) {
        WEIR_TRY(weir_pointer_info(plan->wrapped[side], &found[side]));
        WEIR_TRY(weir_check_inside(plan->wrapped[side], plan->bytes));
    }
    if (found[WEIR_SIDE_HOST].kind == WEIR_DEVICE)
        return weir_fail(WEIR_ERR_INVALID, "the host side %p is device memory; are the two swapped?",
                         plan->wrapped[WEIR_SIDE_HOST]);
    weir_kind kind = found[WEIR_SIDE_DEVICE].kind;
    bool suits = plan->flags & WEIR_BUFFER_MANAGED ? kind == WEIR_MANAGED : weir_kind_is_on_device(kind);
    if (plan->wrapped[WEIR_SIDE_DEVICE] && !suits && weir_driver.device_memtype != WEIR_MEMTYPE_HOST)
        return weir_fail(WEIR_ERR_INVALID, "the device side %p is %s memory", plan->wrapped[WEIR_SIDE_DEVICE],
                         weir_kind_name(kind));
    *device = found[WEIR_SIDE_DEVICE].device;
    return WEIR_OK;
}

weir_status weir_buffer_wrap(void *host, void *device, size_t bytes, weir_offload_mask valid, unsigned flags,
                             weir_buffer **buffer)
{
    weir_store_plan plan = {.bytes = bytes, .flags = flags, .wrapped = {host, device}, .valid = valid};
    int device_number;
    WEIR_REQUIRE(buffer);
    *buffer = NULL;
    WEIR_TRY(check_wrapped_mask(&plan));
    WEIR_TRY(weir_runtime_refresh());
    WEIR_TRY(check_wrapped_memory(&plan, &device_number));
    return create(&plan, device_number, buffer);
}

weir_status weir_buffer_view(weir_buffer *buffer, size_t offset, size_t bytes, weir_buffer **view)
{
    WEIR_REQUIRE(view);
    *view = NULL;
    WEIR_REQUIRE(buffer);
    WEIR_TRY(weir_runtime_check());
    return weir_store_add_view(buffer, offset, bytes, view);
}

weir_status weir_buffer_destroy(weir_buffer *buffer)
{
    if (!buffer)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_refresh());
    return weir_store_remove_handle(buffer);
}

WEIR_INLINE weir_status check_side(weir_side side)
{
    if (WEIR_UNLIKELY((unsigned)side > WEIR_SIDE_DEVICE))
        return weir_fail(WEIR_ERR_INVALID, "unknown side %d; use WEIR_SIDE_HOST or WEIR_SIDE_DEVICE", (int)side);
    return WEIR_OK;
}

weir_status weir_buffer_acquire(weir_buffer *buffer, weir_side side, weir_access access, void *stream, void **ptr)
{
    WEIR_REQUIRE(ptr);
    *ptr = NULL;
    WEIR_REQUIRE(buffer);
    WEIR_TRY(check_side(side));
    if (WEIR_UNLIKELY(access < WEIR_READ || access > WEIR_READ_WRITE))
        return weir_fail(WEIR_ERR_INVALID, "unknown access %d; use WEIR_READ, WEIR_WRITE or WEIR_READ_WRITE",
                         (int)access);
    WEIR_TRY(weir_runtime_refresh());
    return weir_access_acquire(buffer, side, access, weir_stream_handle(stream), ptr);
}

weir_status weir_buffer_release(weir_buffer *buffer, weir_side side, void *stream)
{
    WEIR_REQUIRE(buffer);
    WEIR_TRY(check_side(side));
    WEIR_TRY(weir_runtime_check()); /* A hold that a reset ends has nothing left to order. */
    return weir_access_release(buffer, side, weir_stream_handle(stream));
}

weir_status weir_buffer_mark_modified(weir_buffer *buffer, weir_side side, void *stream)
{
    WEIR_REQUIRE(buffer);
    WEIR_TRY(check_side(side));
    WEIR_TRY(weir_runtime_refresh());
    return weir_access_mark_modified(buffer, side, weir_stream_handle(stream));
}

weir_status weir_buffer_prefetch(weir_buffer *buffer, weir_side side, void *stream)
{
    WEIR_REQUIRE(buffer);
    WEIR_TRY(check_side(side));
    WEIR_TRY(weir_runtime_refresh());
    return weir_access_prefetch(buffer, side, weir_stream_handle(stream));
}

weir_status weir_buffer_drop(weir_buffer *buffer, weir_side side, void *stream)
{
    WEIR_REQUIRE(buffer);
    WEIR_TRY(check_side(side));
    WEIR_TRY(weir_runtime_refresh());
    return weir_reshape_drop(buffer, side, weir_stream_handle(stream));
}

weir_status weir_buffer_resize(weir_buffer *buffer, size_t bytes, void *stream)
{
    WEIR_REQUIRE(buffer);
    WEIR_TRY(weir_check_size(bytes));
    WEIR_TRY(weir_runtime_refresh());
    return weir_reshape_resize(buffer, bytes, weir_stream_handle(stream));
}

weir_status weir_buffer_size(weir_buffer *buffer, size_t *bytes)
{
    WEIR_REQUIRE(buffer);
    WEIR_REQUIRE(bytes);
    WEIR_TRY(weir_runtime_check());
    weir_store *store = weir_buffer_lock(buffer);
    *bytes = buffer->range.end - buffer->range.start;
    return weir_store_unlock(store, WEIR_OK);
}

weir_status weir_buffer_mask(weir_buffer *buffer, weir_offload_mask *mask)
{
    WEIR_REQUIRE(buffer);
    WEIR_REQUIRE(mask);
    WEIR_TRY(weir_runtime_refresh());
    *mask = weir_access_mask(buffer);
    return WEIR_OK;
}
