#include "lib/backend/backend.h"

#include "lib/backend/jemalloc.h"
#include "lib/backend/sycl.h"
#include "lib/backend/watched.h"
#include "lib/base/nvtx.h"
#include "lib/base/pages.h"
#include "lib/base/status.h"

_Atomic(uint64_t) weir_watched_devices;

_Static_assert(WEIR_MAX_DEVICES <= 64, "each device has a bit");

/* Options cannot change while weir holds memory, so this holds for every pageable segment. */
static size_t host_allocator;

static int ask_current_device(void)
{
    int device;
    return weir_driver.current_device(&device) == WEIR_OK ? device : WEIR_NO_DEVICE;
}

static uint64_t ask_stream_key(void *stream, bool binds)
{
    weir_stream_state state;
    bool known = weir_driver.has_stream_ids && (!binds || weir_driver.ready_device() != WEIR_NO_DEVICE) &&
                 weir_find_reset(WEIR_EVERY_DEVICE) == WEIR_NO_DEVICE &&
                 weir_driver.stream_inspect(WEIR_NO_DEVICE, stream, &state) == WEIR_OK && !state.capturing;
    return known ? state.id + 1 : 0;
}

weir_status weir_backend_open(const weir_config *config)
{
    static const struct {
        size_t choice;
        weir_backend_opener *open;
    } vendors[] = {
        {WEIR_BACKEND_HIP, weir_hip_open}, {WEIR_BACKEND_CUDA, weir_cuda_open}, {WEIR_BACKEND_SYCL, weir_sycl_open}};
    size_t choice =
        config->backend == WEIR_BACKEND_AUTO && weir_sycl_has_named_context() ? WEIR_BACKEND_SYCL : config->backend;
    for (size_t index = 0; index < WEIR_COUNT(vendors); index++) {
        bool named = choice == vendors[index].choice;
        if (!named && choice != WEIR_BACKEND_AUTO)
            continue;
        bool absent = false;
        weir_status status = vendors[index].open(&weir_driver, config, &absent);
        if (status == WEIR_OK && !weir_driver.stream_key)
            weir_driver.stream_key = ask_stream_key;
        if (status == WEIR_OK && !weir_driver.ready_device)
            weir_driver.ready_device = ask_current_device;
        if (named || !absent)
            return status;
        weir_set_error("%s", "");
    }
    weir_host_open(&weir_driver, config);
    return WEIR_OK;
}

void weir_backend_close(void)
{
    weir_driver.close();
    atomic_store(&weir_watched_devices, 0);
    weir_driver = (weir_backend){0};
}

void weir_backend_prepare_host(const weir_config *config)
{
    host_allocator = config->host_allocator;
    weir_nvtx_attach();
}

static weir_status allocate(weir_allocation *allocation)
{
    if (allocation->kind != WEIR_HOST)
        return weir_driver.allocate(allocation);
    bool jemalloc;
    WEIR_TRY(weir_jemalloc_choose(host_allocator, &jemalloc));
    allocation->base = jemalloc ? weir_jemalloc_allocate(allocation->bytes) : weir_pages_map(allocation->bytes);
    return WEIR_OK;
}

static weir_status release(const weir_allocation *allocation)
{
    if (allocation->kind != WEIR_HOST)
        return weir_driver.release(allocation);
    bool jemalloc;
    WEIR_TRY(weir_jemalloc_choose(host_allocator, &jemalloc));
    if (jemalloc)
        weir_jemalloc_release(allocation->base);
    else
        weir_pages_unmap(allocation->base, allocation->bytes);
    return WEIR_OK;
}

static void begin_range(const char *verb, const weir_allocation *allocation)
{
    WEIR_RANGE_BEGIN(allocation->bytes, "%s %s memory by %s", verb, weir_kind_name(allocation->kind),
                     weir_describe_size(allocation->bytes).text);
}

/* After a reset, new memory may have the address of a dead segment, which must be forgotten first. */
static weir_status refuse_after_reset(weir_allocation *allocation)
{
    int reset = allocation->base ? weir_find_reset(WEIR_EVERY_DEVICE) : WEIR_NO_DEVICE;
    if (reset == WEIR_NO_DEVICE)
        return WEIR_OK;
    release(allocation);
    allocation->base = NULL;
    return weir_fail_reset(reset);
}

weir_status weir_backend_allocate(weir_allocation *allocation)
{
    begin_range("grow", allocation);
    weir_status status = allocate(allocation);
    return weir_range_end(status == WEIR_OK ? refuse_after_reset(allocation) : status);
}

weir_status weir_backend_release(const weir_allocation *allocation, bool at_once)
{
    begin_range("shrink", allocation);
    return weir_range_end(at_once && allocation->kind == WEIR_DEVICE ? weir_driver.release_at_once(allocation)
                                                                     : release(allocation));
}
