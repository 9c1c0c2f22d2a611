/* entry_points.c: the table through which the preload drives this copy of weir, and the note that leads to it. */
#include <string.h>

#include "lib/api/arguments.h"
#include "lib/api/vouched.h"
#include "lib/arena/arena.h"
#include "lib/arena/growth.h"
#include "lib/arena/resize.h"
#include "lib/arena/trim.h"
#include "lib/backend/backend.h"
#include "lib/debug/options.h"
#include "lib/debug/quarantine.h"
#include "lib/heap/live.h"
#include "lib/observe/room.h"
#include "lib/observe/watch.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/fence.h"
#include "lib/stream/registry.h"
#include "lib/supply/callback.h"
#include "lib/trace/label.h"
#include "lib/trace/recorder.h"
#include "lib/trace/stack.h"
#include "weir/preload.h"

static bool runs_on(const char *backend)
{
    return weir_runtime_stage() == WEIR_STAGE_RUNNING && strcmp(weir_driver.name, backend) == 0;
}

/* An upstream's memory is to the vendor's calls what it would be with no preload. */
static bool owns(const void *ptr, weir_pointer_attributes *attributes)
{
    weir_segment_facts facts;
    return weir_segment_find((uintptr_t)ptr, &facts) && weir_pointer_info(ptr, attributes) == WEIR_OK &&
           attributes->owner && weir_origin_is_driver(&attributes->owner->supply.origin);
}

static WEIR_NOINLINE weir_status allocate_aligned(void **ptr, size_t bytes, size_t alignment, weir_kind kind,
                                                  void *stream)
{
    int device = WEIR_CURRENT_DEVICE;
    weir_arena *arena;
    if (stream)
        WEIR_TRY(weir_stream_locate(stream, &device));
    WEIR_TRY(weir_runtime_arena(kind, device, &arena));
    return stream ? weir_arena_malloc_async(arena, ptr, bytes, alignment, stream)
                  : weir_arena_malloc(arena, ptr, bytes, alignment);
}

static void discount_padding(const void *ptr, size_t padding)
{
    weir_block *block = weir_block_borrow(ptr);
    if (!block)
        return;
    weir_block_recount(block, block->requested - padding);
    weir_block_return(block);
}

/* While every size is padded, every block is aligned, and the fast paths serve. Only other callers upset that. */
static weir_status allocate(void **ptr, size_t bytes, size_t alignment, weir_kind kind, void *stream)
{
    WEIR_TRY(weir_check_size(bytes));
    if (weir_debug.guards) /* A red zone starts at `bytes`. */
        return allocate_aligned(ptr, bytes, alignment, kind, stream);
    size_t padded = weir_round_up(bytes, alignment);
    WEIR_TRY(stream ? weir_malloc_async(ptr, padded, kind, stream) : weir_malloc(ptr, padded, kind));
    if (WEIR_UNLIKELY(((uintptr_t)*ptr & (alignment - 1)) != 0)) {
        WEIR_TRY(weir_free_idle(*ptr));
        WEIR_TRY(allocate_aligned(ptr, padded, alignment, kind, stream));
    }
    if (padded != bytes)
        discount_padding(*ptr, padded - bytes);
    return WEIR_OK;
}

static void hold_context(int device, bool holds)
{
    if (weir_driver.device_hold && device >= 0 && device < weir_driver.device_count)
        weir_driver.device_hold(device, holds);
}

static void notice_resets(void)
{
    weir_runtime_refresh();
}

/* The preload has just waited for the device, so the checks and releases that were put off may use the driver. */
static weir_status free_after_wait(void *ptr)
{
    weir_segment_facts facts;
    if (!weir_segment_find((uintptr_t)ptr, &facts))
        return weir_free_idle(ptr);
    weir_arena *arena = facts.owner;
    if (!weir_debug.guards && !atomic_load_explicit(&arena->supply.release_waits, memory_order_relaxed))
        return weir_free_idle(ptr);
    weir_arena_begin_visit(arena);
    weir_status status = weir_free_idle(ptr);
    if (weir_debug.guards)
        weir_quarantine_advance(arena);
    weir_arena_release_outgrown(arena);
    weir_arena_end_visit(arena);
    return status;
}

static bool has_peer_access(const weir_arena *arena)
{
    return arena->config.peer_access;
}

static bool maps_pages(const weir_arena *arena)
{
    return weir_arena_maps_pages(arena);
}

static bool is_pooling(const weir_arena *arena)
{
    return arena->config.pooling;
}

static weir_status free_everywhere(void *ptr)
{
    weir_moment moment = {weir_all_devices_lane(), 0};
    WEIR_TRY(weir_lane_mark(moment.lane, false, &moment.epoch));
    weir_block *block = weir_block_borrow(ptr);
    if (!block)
        return weir_fail_not_owned(ptr);
    bool recorded = weir_use_add(block, moment);
    weir_block_return(block);
    return recorded ? weir_free(ptr) : weir_fail_metadata();
}

static void trim_without_fences(void)
{
    weir_trim();
}

static void supply(weir_kind kind, uint64_t *driver_allocations, uint64_t *peak_held_bytes)
{
    weir_ledger ledger = weir_ledger_read(weir_shared_ledger(kind, WEIR_NO_DEVICE));
    *driver_allocations = ledger.driver_allocations;
    *peak_held_bytes = ledger.peak_held;
}

static weir_status start_recording(void)
{
    weir_config config;
    WEIR_TRY(weir_runtime_config(&config));
    return config.trace.text[0] ? weir_runtime_reach(WEIR_STAGE_HOST_ONLY) : WEIR_OK;
}

static void record_passed_allocation(const void *ptr, size_t bytes, weir_kind kind, int device, const void *stream)
{
    if (!weir_is_recording() || weir_in_callback()) /* The trace has the blocks that are cut from a segment. */
        return;
    /* Arenas count their serial numbers up from 1, and these down from the top. */
    device = device < 0 ? 0 : device;
    weir_trace_place place = {~((uint64_t)device * WEIR_KINDS + kind), kind, device, ""};
    weir_record_allocation(&place, ptr, bytes, WEIR_ALIGNMENT, stream, weir_label_current(), weir_stack_current());
}

static void record_passed_free(const void *ptr, const void *stream)
{
    if (!weir_in_callback())
        weir_record_block(WEIR_TRACE_FREE, ptr, stream);
}

static size_t largest_request(int device, size_t free_bytes, bool pooled)
{
    weir_arena *arena = NULL;
    if (pooled && weir_runtime_arena(WEIR_DEVICE, device, &arena) != WEIR_OK)
        arena = NULL;
    return weir_largest_request(device, arena, free_bytes);
}

static weir_status trim_device(int device, size_t keep)
{
    weir_arena *arena;
    size_t released = 0;
    WEIR_TRY(weir_runtime_arena(WEIR_DEVICE, device, &arena));
    return weir_arena_trim_at_once(arena, keep, &released);
}

/* Advice affects only speed, so a failure is no reason to fail the free. */
static void withdraw_advice(const void *ptr)
{
    weir_segment_facts facts;
    weir_allocation block = {0};
    if (!weir_segment_find((uintptr_t)ptr, &facts) || weir_pointer_block(ptr, &block.base, &block.bytes) != WEIR_OK)
        return;
    weir_driver.advise(facts.device, block.base, block.bytes, WEIR_ADVISE_NOT_READ_MOSTLY, WEIR_CPU);
    weir_driver.advise(facts.device, block.base, block.bytes, WEIR_ADVISE_NO_PREFERRED_LOCATION, WEIR_CPU);
    weir_driver.advise(facts.device, block.base, block.bytes, WEIR_ADVISE_NOT_ACCESSED_BY, WEIR_CPU);
    for (int device = 0; device < weir_driver.device_count; device++)
        weir_driver.advise(facts.device, block.base, block.bytes, WEIR_ADVISE_NOT_ACCESSED_BY, device);
    weir_supply_advise(&((weir_arena *)facts.owner)->supply, &block);
}

static weir_status enable_peer(int device, int owner)
{
    bool possible = false;
    WEIR_TRY(weir_runtime_device(&device));
    if (weir_driver.enable_peer)
        WEIR_TRY(weir_driver.enable_peer(device, owner, &possible));
    return possible ? WEIR_OK : weir_fail(WEIR_ERR_UNSUPPORTED, "device %d cannot reach device %d", device, owner);
}

WEIR_HIDDEN __attribute__((used)) const weir_entry_points weir_own_entry_points = {
    .struct_size = sizeof(weir_entry_points),
    .attach = weir_runtime_attach,
    .runs_on = runs_on,
    .allocate = allocate,
    .owns = owns,
    .has_peer_access = has_peer_access,
    .free_everywhere = free_everywhere,
    .trim_without_fences = trim_without_fences,
    .supply = supply,
    .free = weir_free,
    .free_async = weir_free_async,
    .free_idle = free_after_wait,
    .record_use = weir_record_use,
    .pointer_block = weir_pointer_block,
    .stream_synchronize = weir_stream_synchronize,
    .trim = weir_trim,
    .stat = weir_stat,
    .option_get = weir_option_get,
    .device_count = weir_device_count,
    .device_forget = weir_device_forget,
    .last_error = weir_last_error,
    .start_recording = start_recording,
    .record_passed_allocation = record_passed_allocation,
    .record_passed_free = record_passed_free,
    .set_idle_gate = weir_gate_set,
    .largest_request = largest_request,
    .trim_device = trim_device,
    .withdraw_advice = withdraw_advice,
    .enable_peer = enable_peer,
    .maps_pages = maps_pages,
    .notice_resets = notice_resets,
    .hold_context = hold_context,
    .stream_key = weir_vouched_key,
    .take_cached = weir_vouched_take,
    .put_cached = weir_vouched_put,
    .mark = weir_mark,
    .marked_bytes = weir_marked_bytes,
    .is_pooling = is_pooling,
    .in_callback = weir_in_callback,
};

_Static_assert(sizeof WEIR_NOTE_NAME == 5 && WEIR_NOTE_TYPE == 1, "the header of the note below");

__asm__(".pushsection .note.weir, \"a\", %note\n"
        ".balign 4\n"
        ".long 5, 4, 1\n"
        ".asciz \"" WEIR_NOTE_NAME "\"\n"
        ".balign 4\n"
        ".long weir_own_entry_points - .\n"
        ".popsection");
