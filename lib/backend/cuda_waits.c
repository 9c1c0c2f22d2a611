/* Driver 580 can lose a cuStreamWaitEvent while another thread launches a graph on the waiting stream, but not a wait
 * for a value in memory. So a relay, a private stream that sees no graphs, waits for the event too and then writes a
 * word that the follower waits for. The driver's scheduler does not see that order, so the follower also waits for an
 * event after the write. No harm is done if that wait is lost.
 *
 * A pending wait takes two of the device's hardware queues, and not one. Making a relay can wait for the device, as
 * cuStreamCreate does about once for every 40 streams by which a process exceeds its earlier peak.
 *
 * Invariants:
 *   - A write is queued before the wait for it, so streams that share a hardware queue cannot deadlock.
 *   - A word only grows, so a follower that comes to its wait late still passes.
 *   - A relay's unfinished work is all for one follower, which must wait for it anyway. There are thus no more relays
 *     than there were followers waiting, or calls in progress, at one time.
 * Lock: a device's lock is a leaf, and guards its pages' links and `claimed`. The rest of a claimed relay is its
 * claimer's. */
#include "lib/backend/cuda_waits.h"

#include <string.h>

#include "lib/backend/cuda_context.h"
#include "lib/backend/table.h"
#include "lib/base/lock.h"
#include "lib/base/status.h"

enum {
    RELAYS_PER_PAGE = 80
};

typedef struct {
    _Atomic(uint64_t) word; /* The device writes it. */
    uint64_t last_value;    /* Of the writes that are queued or done. */
    unsigned long long follower;
    CUstream stream; /* These two are NULL until they are needed. */
    CUevent written;
    bool claimed;
    bool spoilt; /* The stream has a wait with no write after it, so the word does not tell when it is idle. */
} relay;

/* Pinned memory, which the host can read without a call and which takes no room on the device. */
typedef struct relay_page {
    struct relay_page *next;
    relay relays[RELAYS_PER_PAGE];
} relay_page;

static struct {
    weir_lock lock;
    relay_page *pages;
} devices[WEIR_MAX_DEVICES];

static bool is_idle(relay *each)
{
    return atomic_load_explicit(&each->word, memory_order_acquire) == each->last_value;
}

/* The follower's own relay, or else the first idle one. */
static relay *choose(relay_page *pages, unsigned long long follower)
{
    relay *idle = NULL;
    for (relay_page *page = pages; page; page = page->next) {
        for (relay *each = page->relays; each < page->relays + RELAYS_PER_PAGE; each++) {
            if (each->claimed)
                continue;
            if (each->stream && each->follower == follower && !each->spoilt)
                return each;
            if (!idle && is_idle(each))
                idle = each;
        }
    }
    return idle;
}

static weir_status add_page(int device)
{
    void *page;
    WEIR_TRY(WEIR_CUDA(cuMemHostAlloc, &page, sizeof(relay_page), CU_MEMHOSTALLOC_DEVICEMAP));
    memset(page, 0, sizeof(relay_page));
    weir_lock_acquire(&devices[device].lock);
    relay_page **link = &devices[device].pages;
    while (*link)
        link = &(*link)->next;
    *link = page;
    weir_lock_release(&devices[device].lock);
    return WEIR_OK;
}

static weir_status claim(int device, unsigned long long follower, relay **claimed)
{
    for (;;) {
        weir_lock_acquire(&devices[device].lock);
        *claimed = choose(devices[device].pages, follower);
        if (*claimed) {
            (*claimed)->claimed = true;
            (*claimed)->follower = follower;
        }
        weir_lock_release(&devices[device].lock);
        if (*claimed)
            return WEIR_OK;
        WEIR_TRY(add_page(device));
    }
}

static void unclaim(int device, relay *claimed)
{
    weir_lock_acquire(&devices[device].lock);
    claimed->claimed = false;
    weir_lock_release(&devices[device].lock);
}

static weir_status prepare(relay *claimed)
{
    if (claimed->spoilt) {
        WEIR_TRY(WEIR_CUDA(cuStreamDestroy_v2, claimed->stream));
        claimed->stream = NULL;
        claimed->spoilt = false;
    }
    if (!claimed->stream) {
        CUstream created;
        WEIR_TRY(WEIR_CUDA(cuStreamCreate, &created, CU_STREAM_NON_BLOCKING));
        claimed->stream = created;
    }
    if (!claimed->written) {
        CUevent created;
        WEIR_TRY(WEIR_CUDA(cuEventCreate, &created, CU_EVENT_DISABLE_TIMING));
        claimed->written = created;
    }
    return WEIR_OK;
}

/* A device can have the attribute and still refuse. The plain wait is then all that there is. */
static weir_status unless_unsupported(CUresult result, const char *call)
{
    return result == CUDA_ERROR_NOT_SUPPORTED ? WEIR_OK : weir_cuda_status(result, call);
}

static weir_status pass_on(relay *claimed, CUstream follower, CUevent event)
{
    CUdeviceptr word = (uintptr_t)&claimed->word;
    WEIR_TRY(prepare(claimed));
    WEIR_TRY(WEIR_CUDA(cuStreamWaitEvent, claimed->stream, event, 0));
    CUresult result = weir_cuda.cuStreamWriteValue64_v2(claimed->stream, word, claimed->last_value + 1, 0);
    claimed->spoilt = result != CUDA_SUCCESS;
    if (claimed->spoilt)
        return unless_unsupported(result, "cuStreamWriteValue64");
    claimed->last_value++;
    WEIR_TRY(WEIR_CUDA(cuEventRecord, claimed->written, claimed->stream));
    WEIR_TRY(WEIR_CUDA(cuStreamWaitEvent, follower, claimed->written, 0));
    result = weir_cuda.cuStreamWaitValue64_v2(follower, word, claimed->last_value, CU_STREAM_WAIT_VALUE_GEQ);
    return unless_unsupported(result, "cuStreamWaitValue64");
}

/* Only after the plain wait, by which a captured event has drawn the stream into its capture. A query of that event
 * would ruin the capture. */
static weir_status needs_relay(int device, CUstream stream, CUevent event, bool *needs)
{
    CUstreamCaptureStatus capture;
    bool done;
    *needs = false;
    /* Only an id tells one follower from another: handles are reused, and threads share that of their own streams. */
    if (!weir_cuda.cuStreamGetId || !weir_cuda.cuStreamWriteValue64_v2 || !weir_cuda.cuStreamWaitValue64_v2)
        return WEIR_OK;
    WEIR_TRY(WEIR_CUDA(cuStreamIsCapturing, stream, &capture));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return WEIR_OK;
    WEIR_TRY(weir_cuda_progress(weir_cuda.cuEventQuery(event), "cuEventQuery", &done));
    return done ? WEIR_OK : weir_cuda_device_has(device, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, needs);
}

static weir_status wait_in_context(int device, CUstream stream, CUevent event)
{
    bool needs;
    unsigned long long follower;
    relay *claimed;
    WEIR_TRY(WEIR_CUDA(cuStreamWaitEvent, stream, event, 0));
    WEIR_TRY(needs_relay(device, stream, event, &needs));
    if (!needs)
        return WEIR_OK;
    WEIR_TRY(WEIR_CUDA(cuStreamGetId, stream, &follower));
    WEIR_TRY(claim(device, follower, &claimed));
    weir_status status = pass_on(claimed, stream, event);
    unclaim(device, claimed);
    return status;
}

weir_status weir_cuda_stream_wait(int device, void *stream, void *event)
{
    weir_cuda_scope scope;
    WEIR_TRY(weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope));
    return weir_cuda_leave(&scope, wait_in_context(device, stream, event));
}

static relay_page *take_pages(int device)
{
    weir_lock_acquire(&devices[device].lock);
    relay_page *pages = devices[device].pages;
    devices[device].pages = NULL;
    weir_lock_release(&devices[device].lock);
    return pages;
}

void weir_cuda_waits_forget(int device)
{
    take_pages(device);
}

/* Entering fails after a reset, when the pages are gone and must not be read. */
void weir_cuda_waits_close(int device)
{
    weir_cuda_scope scope;
    relay_page *page = take_pages(device);
    if (!page || weir_cuda_enter(device, WEIR_CUDA_CAPTURE_UNSAFE, &scope) != WEIR_OK)
        return;
    for (relay_page *next; page; page = next) {
        next = page->next;
        for (relay *each = page->relays; each < page->relays + RELAYS_PER_PAGE; each++) {
            if (each->stream)
                weir_cuda.cuStreamDestroy_v2(each->stream);
            if (each->written)
                weir_cuda.cuEventDestroy_v2(each->written);
        }
        weir_cuda.cuMemFreeHost(page);
    }
    weir_cuda_leave(&scope, WEIR_OK);
}
