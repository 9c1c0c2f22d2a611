#include "lib/debug/paint.h"

#include <stdlib.h>
#include <string.h>

#include "lib/backend/backend.h"
#include "lib/debug/options.h"
#include "lib/debug/tools.h"

enum {
    POISON = 0xFF, /* The only byte that repeats to NaN. */
    ZONE = 0xFB,   /* Not that, so that copying poison or writing -1 past the end shows. */
    CHUNK = 1 << 20
};

static _Atomic(void *) streams[WEIR_MAX_DEVICES];

/* compute-sanitizer would take weir's own accesses for faults, and poison for initialised memory. */
static bool is_left_alone(const weir_guard *guard)
{
    return weir_debug.sanitizer && guard->arena->kind == WEIR_DEVICE;
}

bool weir_paint_can_queue(const weir_guard *guard, const weir_lane *lane)
{
    return lane && lane->device == guard->arena->device && !weir_paint_is_direct(guard->arena);
}

/* NULL if the driver gives none. */
static void *own_stream(int device)
{
    void *known = atomic_load(&streams[device]);
    void *made;
    if (known || weir_driver.stream_create(device, false, &made) != WEIR_OK)
        return known;
    if (atomic_compare_exchange_strong(&streams[device], &known, made))
        return made;
    weir_driver.stream_destroy(device, made);
    return known;
}

void weir_paint_forget(int device, bool intact)
{
    void *stream = atomic_exchange(&streams[device], NULL);
    if (stream && intact)
        weir_driver.stream_destroy(device, stream);
}

/* A fill that landed later would destroy the program's data, so one failure does not end the wait. */
static bool finish(int device, void *stream)
{
    return weir_driver.stream_synchronize(device, stream) == WEIR_OK ||
           weir_driver.device_synchronize(device) == WEIR_OK;
}

bool weir_paint_is_over(weir_guard *guard)
{
    int device = guard->arena->device;
    guard->in_doubt = guard->in_doubt && !finish(device, own_stream(device));
    return !guard->in_doubt;
}

static bool fill(weir_guard *guard, char *start, size_t bytes, unsigned char value, const weir_lane *lane)
{
    const weir_arena *arena = guard->arena;
    if (bytes == 0)
        return true;
    if (weir_paint_is_direct(arena)) {
        memset(start, value, bytes);
        return true;
    }
    void *stream = lane ? lane->stream : own_stream(arena->device);
    if (!stream || weir_driver.fill(arena->device, start, value, bytes, stream) != WEIR_OK)
        return false;
    guard->in_doubt |= !lane;
    return lane || weir_paint_is_over(guard);
}

void weir_paint_live(weir_guard *guard, size_t fresh, const weir_lane *lane)
{
    char *ptr = guard->about.ptr;
    size_t bytes = guard->about.bytes;
    if (is_left_alone(guard))
        return;
    weir_tools_allow(ptr - guard->front, guard->block->size);
    guard->has_zones = weir_debug.redzone > 0 && fill(guard, ptr - guard->front, guard->front, ZONE, lane) &&
                       fill(guard, ptr + bytes, weir_guard_back(guard), ZONE, lane);
    if (weir_debug.poison)
        fill(guard, ptr + fresh, weir_excess(bytes, fresh), POISON, lane);
    weir_tools_forbid(ptr - guard->front, guard->front);
}

void weir_paint_freed(weir_guard *guard, const weir_lane *lane)
{
    if (guard->has_poison || is_left_alone(guard) || (!weir_debug.poison && weir_debug.quarantine == 0))
        return;
    weir_tools_allow(guard->about.ptr, guard->about.bytes);
    guard->has_poison = fill(guard, guard->about.ptr, guard->about.bytes, POISON, lane);
}

typedef struct {
    size_t count;
    ptrdiff_t first; /* These two count from the block's start. */
    ptrdiff_t last;
} damage;

static void compare(const unsigned char *bytes, size_t count, unsigned char value, ptrdiff_t offset, damage *found)
{
    if (bytes[0] == value && memcmp(bytes, bytes + 1, count - 1) == 0)
        return;
    for (size_t index = 0; index < count; index++) {
        if (bytes[index] == value)
            continue;
        found->last = offset + (ptrdiff_t)index;
        found->first = found->count++ ? found->first : found->last;
    }
}

static void compare_through_driver(const weir_guard *guard, ptrdiff_t offset, size_t bytes, unsigned char value,
                                   damage *found)
{
    int device = guard->arena->device;
    void *stream = own_stream(device);
    unsigned char *copy = stream ? malloc(weir_min(bytes, CHUNK)) : NULL;
    for (size_t part; copy && bytes > 0; offset += (ptrdiff_t)part, bytes -= part) {
        part = weir_min(bytes, CHUNK);
        if (weir_driver.copy(device, copy, guard->about.ptr + offset, part, stream) != WEIR_OK ||
            !finish(device, stream))
            break;
        compare(copy, part, value, offset, found);
    }
    free(copy);
}

static bool check(const weir_guard *guard, const char *fault, ptrdiff_t offset, size_t bytes, unsigned char value)
{
    damage found = {0};
    char *start = guard->about.ptr + offset;
    if (bytes == 0)
        return true;
    weir_tools_allow(start, bytes);
    if (weir_paint_is_direct(guard->arena))
        compare((unsigned char *)start, bytes, value, offset, &found);
    else
        compare_through_driver(guard, offset, bytes, value, &found);
    weir_tools_forbid(start, bytes);
    if (found.count > 0)
        weir_finding(&guard->about, false, "%s: %zu byte%s changed, from offset %td to %td", fault, found.count,
                     found.count == 1 ? "" : "s", found.first, found.last);
    return found.count == 0;
}

void weir_check_zones(weir_guard *guard)
{
    if (!guard->has_zones)
        return;
    bool front = check(guard, "write before the start of a block", -(ptrdiff_t)guard->front, guard->front, ZONE);
    bool back =
        check(guard, "write past the end of a block", (ptrdiff_t)guard->about.bytes, weir_guard_back(guard), ZONE);
    guard->has_zones = front && back;
}

void weir_check_poison(const weir_guard *guard)
{
    if (guard->has_poison && weir_debug.quarantine > 0)
        check(guard, "write after free", 0, guard->about.bytes, POISON);
}
