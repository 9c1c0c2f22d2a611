/* copies.c: the exported functions that copy, fill, move and advise memory. */
#include <string.h>

#include "lib/api/arguments.h"
#include "lib/api/ordering.h"
#include "lib/arena/peers.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/made.h"
#include "lib/stream/registry.h"

/* Only weir's own memory is checked, since that costs no driver call. Managed and pinned memory suit either end. */
static weir_status check_end(const void *ptr, size_t bytes, bool on_device, weir_copy_direction direction,
                             const char *role)
{
    weir_segment_facts facts;
    if (!ptr)
        return weir_fail(WEIR_ERR_INVALID, "the %s of a copy of %zu bytes is NULL", role, bytes);
    WEIR_TRY(weir_check_inside(ptr, bytes));
    if (direction != WEIR_COPY_AUTO && weir_segment_find((uintptr_t)ptr, &facts) &&
        facts.kind == (on_device ? WEIR_HOST : WEIR_DEVICE))
        return weir_fail(
            WEIR_ERR_INVALID,
            "the copy's %s %p is %s memory, against its direction; swap the pointers, or use WEIR_COPY_AUTO", role, ptr,
            weir_kind_name(facts.kind));
    return WEIR_OK;
}

static weir_status check_copy(const void *to, const void *from, size_t bytes, weir_copy_direction direction)
{
    if ((unsigned)direction > WEIR_COPY_DEVICE_TO_DEVICE)
        return weir_fail(WEIR_ERR_INVALID, "unknown copy direction %d", (int)direction);
    if (bytes == 0)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_refresh());
    WEIR_TRY(check_end(to, bytes, direction != WEIR_COPY_DEVICE_TO_HOST, direction, "target"));
    WEIR_TRY(check_end(from, bytes, direction != WEIR_COPY_HOST_TO_DEVICE, direction, "source"));
    if ((uintptr_t)to - (uintptr_t)from < bytes || (uintptr_t)from - (uintptr_t)to < bytes)
        return weir_fail(WEIR_ERR_INVALID, "the %zu bytes at %p overlap those at %p", bytes, to, from);
    return WEIR_OK;
}

weir_status weir_memcpy_async(void *to, const void *from, size_t bytes, weir_copy_direction direction, void *stream)
{
    int device;
    WEIR_TRY(check_copy(to, from, bytes, direction));
    if (bytes == 0)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_stream(&stream, &device));
    WEIR_TRY(weir_driver.copy(device, to, from, bytes, stream));
    weir_status of_target = weir_note_peer_use(to, device, stream);
    weir_status of_source = weir_note_peer_use(from, device, stream);
    return of_source == WEIR_OK ? of_target : of_source;
}

/* Changes `*device` to that of `ptr`, if that is device memory. */
static weir_status find_owner(const void *ptr, int *device)
{
    weir_pointer_attributes found = {.struct_size = sizeof found};
    if (weir_driver.device_count == 1)
        return WEIR_OK;
    WEIR_TRY(weir_pointer_info(ptr, &found));
    *device = found.kind == WEIR_DEVICE ? found.device : *device;
    return WEIR_OK;
}

static weir_status follow_owner(const void *ptr, int device)
{
    int owner = device;
    WEIR_TRY(find_owner(ptr, &owner));
    return weir_stream_follow(WEIR_STREAM_LEGACY, device, WEIR_STREAM_LEGACY, owner);
}

static weir_status copy_and_wait(void *to, const void *from, size_t bytes)
{
    int device = WEIR_CURRENT_DEVICE;
    WEIR_TRY(weir_runtime_device(&device));
    WEIR_TRY(follow_owner(to, device));
    WEIR_TRY(follow_owner(from, device));
    WEIR_TRY(weir_driver.copy(device, to, from, bytes, WEIR_STREAM_LEGACY));
    return weir_host_wait(device, WEIR_STREAM_LEGACY);
}

/* With no GPU in use there is no queued work to come after. */
static weir_status synchronize_if_running(void *stream)
{
    return weir_runtime_stage() == WEIR_STAGE_RUNNING ? weir_stream_synchronize(stream) : weir_runtime_check();
}

weir_status weir_memcpy(void *to, const void *from, size_t bytes, weir_copy_direction direction)
{
    weir_kind kinds[2] = {WEIR_DEVICE, WEIR_DEVICE};
    WEIR_TRY(check_copy(to, from, bytes, direction));
    if (bytes == 0)
        return WEIR_OK;
    if (direction == WEIR_COPY_AUTO) {
        WEIR_TRY(weir_pointer_kind(to, &kinds[0]));
        WEIR_TRY(weir_pointer_kind(from, &kinds[1]));
    }
    if (weir_kind_is_on_device(kinds[0]) || weir_kind_is_on_device(kinds[1]))
        return copy_and_wait(to, from, bytes);
    WEIR_TRY(synchronize_if_running(NULL));
    memcpy(to, from, bytes);
    return WEIR_OK;
}

/* The owner's default stream takes over from the current device's, if that device has any work. */
static weir_status move_to_owner(const void *ptr, int *device)
{
    int current = *device;
    bool active = false;
    WEIR_TRY(find_owner(ptr, device));
    if (*device != current)
        WEIR_TRY(weir_driver.device_is_active(current, &active));
    return active ? weir_stream_follow(WEIR_STREAM_LEGACY, *device, WEIR_STREAM_LEGACY, current) : WEIR_OK;
}

static weir_status fill(void *ptr, int value, size_t bytes, void *stream, bool blocking)
{
    weir_kind kind;
    int device;
    if (bytes == 0)
        return WEIR_OK;
    if (!ptr)
        return weir_fail(WEIR_ERR_INVALID, "the target of a memset of %zu bytes is NULL", bytes);
    WEIR_TRY(weir_runtime_refresh());
    WEIR_TRY(weir_check_inside(ptr, bytes));
    WEIR_TRY(weir_pointer_kind(ptr, &kind));
    if (kind == WEIR_HOST) {
        WEIR_TRY(blocking ? synchronize_if_running(stream) : weir_stream_synchronize(stream));
        memset(ptr, value, bytes);
        return WEIR_OK;
    }
    WEIR_TRY(weir_runtime_stream(&stream, &device));
    if (blocking)
        WEIR_TRY(move_to_owner(ptr, &device));
    WEIR_TRY(weir_driver.fill(device, ptr, (unsigned char)value, bytes, stream));
    return blocking ? weir_host_wait(device, stream) : weir_note_peer_use(ptr, device, stream);
}

weir_status weir_memset(void *ptr, int value, size_t bytes)
{
    return fill(ptr, value, bytes, NULL, true);
}

weir_status weir_memset_async(void *ptr, int value, size_t bytes, void *stream)
{
    return fill(ptr, value, bytes, stream, false);
}

static weir_status allocate_zeroed(void **ptr, size_t count, size_t size, weir_kind kind, void *stream, bool blocking)
{
    size_t bytes;
    *ptr = NULL;
    if (__builtin_mul_overflow(count, size, &bytes))
        return weir_fail(WEIR_ERR_INVALID, "the size of %zu elements of %zu bytes overflows", count, size);
    WEIR_TRY(blocking ? weir_malloc(ptr, bytes, kind) : weir_malloc_async(ptr, bytes, kind, stream));
    if (*ptr && !weir_kind_is_on_device(kind))
        memset(*ptr, 0, bytes);
    weir_status status = weir_kind_is_on_device(kind) ? fill(*ptr, 0, bytes, stream, blocking) : WEIR_OK;
    if (status != WEIR_OK) {
        weir_free(*ptr);
        *ptr = NULL;
    }
    return status;
}

weir_status weir_calloc(void **ptr, size_t count, size_t size, weir_kind kind)
{
    WEIR_REQUIRE(ptr);
    return allocate_zeroed(ptr, count, size, kind, NULL, true);
}

weir_status weir_calloc_async(void **ptr, size_t count, size_t size, weir_kind kind, void *stream)
{
    WEIR_REQUIRE(ptr);
    return allocate_zeroed(ptr, count, size, kind, stream, false);
}

static weir_status find_memory_of_kind(const void *ptr, size_t bytes, weir_kind kind, int *device)
{
    weir_pointer_attributes found = {.struct_size = sizeof found};
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    weir_resets_notice();
    WEIR_TRY(weir_pointer_info(ptr, &found));
    if (found.kind != kind)
        return weir_fail(WEIR_ERR_INVALID, "%p is %s memory, and this needs %s memory", ptr, weir_kind_name(found.kind),
                         weir_kind_name(kind));
    *device = found.device;
    return weir_check_inside(ptr, bytes);
}

static weir_status resolve_location(int *location)
{
    return *location == WEIR_CPU ? WEIR_OK : weir_runtime_device(location);
}

weir_status weir_prefetch(const void *ptr, size_t bytes, int device, void *stream)
{
    int stream_device;
    if (bytes == 0)
        return WEIR_OK;
    WEIR_TRY(find_memory_of_kind(ptr, bytes, WEIR_MANAGED, &stream_device));
    WEIR_TRY(resolve_location(&device));
    WEIR_TRY(weir_runtime_stream(&stream, &stream_device));
    return weir_driver.prefetch(stream_device, ptr, bytes, device, stream);
}

weir_status weir_advise(const void *ptr, size_t bytes, weir_advice advice, int device)
{
    int owner;
    if ((unsigned)advice > WEIR_ADVISE_NOT_ACCESSED_BY)
        return weir_fail(WEIR_ERR_INVALID, "unknown advice %d", (int)advice);
    if (bytes == 0)
        return WEIR_OK;
    WEIR_TRY(find_memory_of_kind(ptr, bytes, WEIR_MANAGED, &owner));
    WEIR_TRY(resolve_location(&device));
    return weir_driver.advise(owner, ptr, bytes, advice, device);
}

weir_status weir_pinned_device_pointer(void *ptr, void **device_ptr)
{
    int owner;
    WEIR_REQUIRE(device_ptr);
    WEIR_TRY(find_memory_of_kind(ptr, 0, WEIR_PINNED, &owner));
    return weir_driver.device_pointer(owner, ptr, device_ptr);
}
