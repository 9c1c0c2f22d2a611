/* Faults under the preload, in a program that knows only the vendor's calls. Each run has a process of its own, since
 * the preload starts weir for good. */
#include <dlfcn.h>
#include <stdlib.h>

#include "test/fake/fake.h"
#include "test/faults/fault.h"
#include "test/support/gpu_vendor.h"

enum {
    VENDOR_OUT_OF_MEMORY = 2,
    ATTACH_GLOBAL = 1,
    STALL_CALLS = 100000,
    BLOCKS = 4
};

#define BLOCK_BYTES (2 * MIB)

/* Both vendors' functions have these shapes. */
static struct {
    unsigned (*allocate)(void **, size_t);
    unsigned (*allocate_async)(void **, size_t, void *);
    unsigned (*allocate_managed)(void **, size_t, unsigned);
    unsigned (*allocate_pinned)(void **, size_t, unsigned);
    unsigned (*free)(void *);
    unsigned (*free_async)(void *, void *);
    unsigned (*free_pinned)(void *);
} vendor;

typedef struct {
    void *ptr;
    weir_kind kind;
    void *stream;
} block;

static block blocks[BLOCKS];
static void *streams[2];

static void find_vendor(void)
{
    bool is_hip = gpu_memtype() == WEIR_MEMTYPE_HIP;
    void *library = dlopen(is_hip ? "libamdhip64.so" : "libcuda.so.1", RTLD_NOW);
    gpu_load(library, is_hip ? "hipMalloc" : "cuMemAlloc_v2", &vendor.allocate);
    gpu_load(library, is_hip ? "hipMallocAsync" : "cuMemAllocAsync", &vendor.allocate_async);
    gpu_load(library, is_hip ? "hipMallocManaged" : "cuMemAllocManaged", &vendor.allocate_managed);
    gpu_load(library, is_hip ? "hipHostMalloc" : "cuMemHostAlloc", &vendor.allocate_pinned);
    gpu_load(library, is_hip ? "hipFree" : "cuMemFree_v2", &vendor.free);
    gpu_load(library, is_hip ? "hipFreeAsync" : "cuMemFreeAsync", &vendor.free_async);
    gpu_load(library, is_hip ? "hipHostFree" : "cuMemFreeHost", &vendor.free_pinned);
}

/* A program reads the code, so it must be the fault's own. */
static bool succeeded(unsigned result)
{
    bool struck = fault_disarm();
    unsigned expected = fault_planned().kind == FAULT_DRIVER_ERROR ? FAULT_VENDOR_CODE : VENDOR_OUT_OF_MEMORY;
    if (!(struck && result == expected))
        check_vendor(result, "the program's call", __FILE__, __LINE__);
    return result == 0;
}

#define TRY(call) (fault_arm(), succeeded(call))

static unsigned allocate_as_asked(void **ptr, weir_kind kind, void *ordered_on)
{
    return kind == WEIR_MANAGED  ? vendor.allocate_managed(ptr, BLOCK_BYTES, ATTACH_GLOBAL)
           : kind == WEIR_PINNED ? vendor.allocate_pinned(ptr, BLOCK_BYTES, 0)
           : ordered_on          ? vendor.allocate_async(ptr, BLOCK_BYTES, ordered_on)
                                 : vendor.allocate(ptr, BLOCK_BYTES);
}

static bool is_pooled(const block *slot)
{
    return weir_pointer_block(slot->ptr, NULL, NULL) == WEIR_OK;
}

static void allocate(block *slot, weir_kind kind, void *stream, bool ordered)
{
    void *ptr;
    if (slot->ptr || !TRY(allocate_as_asked(&ptr, kind, ordered ? stream : NULL)))
        return;
    *slot = (block){ptr, kind, stream};
    assert_that(is_pooled(slot) || fault_has_struck());
    if (kind != WEIR_DEVICE)
        host_access(ptr, BLOCK_BYTES, true);
    gpu_delay(stream, STALL_CALLS);
    gpu_fill(stream, ptr, BLOCK_BYTES, (uint32_t)(slot - blocks) + 1);
}

static void release(block *slot, bool ordered)
{
    if (!slot->ptr)
        return;
    gpu_expect(slot->stream, slot->ptr, BLOCK_BYTES, (uint32_t)(slot - blocks) + 1);
    /* The stand-in's own free promises no wait. */
    if (!is_pooled(slot))
        gpu_synchronize();
    if (TRY(ordered                     ? vendor.free_async(slot->ptr, slot->stream)
            : slot->kind == WEIR_PINNED ? vendor.free_pinned(slot->ptr)
                                        : vendor.free(slot->ptr)))
        slot->ptr = NULL;
}

static void play(void)
{
    allocate(&blocks[0], WEIR_DEVICE, streams[0], true);
    release(&blocks[0], true);
    allocate(&blocks[1], WEIR_DEVICE, streams[1], false);
    release(&blocks[1], false);
    allocate(&blocks[0], WEIR_DEVICE, streams[0], true);
    for (weir_kind kind = WEIR_MANAGED; kind <= WEIR_PINNED; kind++) {
        allocate(&blocks[kind], kind, streams[0], false);
        release(&blocks[kind], false);
    }
}

static void release_all(void)
{
    for (block *slot = blocks; slot < blocks + BLOCKS; slot++)
        release(slot, false);
    assert_ok(weir_trim());
    assert_that(stat_of("device.held_bytes") + stat_of("managed.held_bytes") == 0);
}

static void run(fault planned)
{
    void *first;
    fault_plan(planned);
    /* This call starts weir, and the harness needs it started. */
    bool has_first = TRY(vendor.allocate_pinned(&first, 512, 0));
    gpu_use_device(0);
    streams[0] = gpu_stream();
    streams[1] = gpu_stream();
    play();
    fault_lift();
    release_all();
    play();
    release_all();
    assert_that(!has_first || TRY(vendor.free_pinned(first)));
    assert_ok(weir_trim());
    /* The harness has one pinned block, and weir may have a canary. A driver that tells no id and takes nothing back
     * strands another. */
    size_t canaries = gpu_lack_of(GPU_IDS) && stat_of("device.allocations") > 0;
    size_t left = fake_allocation_count() - 1 - canaries;
    assert_that(stat_of("pinned.live_blocks") <= 1 && (left == 0 || (left == 1 && canaries && planned.lasts)));
    assert_that(fake_event_count() == stat_of("streams.events"));
    gpu_synchronize();
    check_no_violation();
    gpu_finish();
}

static void run_with_each_fault(const char *conf)
{
    setenv("WEIR_CONF", conf, 1);
    fake_gpu.touched_bytes = KIB;
    /* None of this starts weir, and the stand-in survives a fork. */
    vendor_open();
    find_vendor();
    vendor_use_device(0, true);
    fail_each_call_in_turn((fault_trial){run, .needs_new_process = true});
}

Test(preload_faults, frees_wait_as_the_drivers_do)
{
    run_with_each_fault("");
}

Test(preload_faults, frees_leave_a_fence)
{
    run_with_each_fault("preload.wait=off");
}
