/* devices.c: the exported functions about the backend and its devices. */
#include "lib/api/arguments.h"
#include "lib/api/ordering.h"
#include "lib/api/runtime.h"
#include "lib/arena/debug.h"
#include "lib/arena/idle.h"
#include "lib/arena/peers.h"
#include "lib/arena/supply.h"
#include "lib/buffer/store.h"
#include "lib/stream/made.h"
#include "lib/trace/recorder.h"

weir_status weir_backend_name(const char **name)
{
    WEIR_REQUIRE(name);
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    *name = weir_driver.name;
    return WEIR_OK;
}

weir_status weir_device_count(int *count)
{
    WEIR_REQUIRE(count);
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    *count = weir_driver.device_count;
    return WEIR_OK;
}

weir_status weir_device_info(int device, weir_device_attributes *attributes)
{
    WEIR_REQUIRE(attributes);
    WEIR_TRY(weir_check_struct_size(attributes->struct_size, WEIR_END_OF(weir_device_attributes, total_bytes)));
    WEIR_TRY(weir_runtime_device(&device));
    return weir_driver.device_describe(device, attributes);
}

weir_status weir_device_get(int *device)
{
    WEIR_REQUIRE(device);
    *device = WEIR_CURRENT_DEVICE;
    return weir_runtime_device(device);
}

weir_status weir_device_set(int device)
{
    WEIR_TRY(weir_runtime_device(&device));
    return weir_driver.set_device(device);
}

weir_status weir_device_memory(int device, size_t *free_bytes, size_t *total_bytes)
{
    weir_device_attributes attributes;
    WEIR_TRY(weir_runtime_device(&device));
    WEIR_TRY(weir_driver.device_describe(device, &attributes));
    if (free_bytes)
        WEIR_TRY(weir_driver.device_free_bytes(device, free_bytes));
    if (total_bytes)
        *total_bytes = attributes.total_bytes;
    return WEIR_OK;
}

weir_status weir_device_synchronize(int device)
{
    WEIR_TRY(weir_runtime_device(&device));
    return weir_host_wait(device, NULL);
}

weir_status weir_device_check(int device)
{
    weir_stream_state state;
    bool done;
    WEIR_TRY(weir_runtime_device(&device));
    /* After a fault, every query fails with it. Asking the default stream during a capture could ruin that. */
    WEIR_TRY(weir_driver.stream_inspect(device, WEIR_STREAM_LEGACY, &state));
    return state.capturing ? WEIR_OK : weir_driver.stream_query(device, WEIR_STREAM_LEGACY, &done);
}

/* A reset ends a device's access to the others' memory, and blocks there are still live. */
static weir_status readmit_peers(void)
{
    weir_status status = WEIR_OK;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        weir_status outcome = weir_ledger_read(&arena->ledger).held > 0 ? weir_arena_admit_peers(arena) : WEIR_OK;
        /* Another device that was reset comes here in its turn. */
        status = outcome == WEIR_OK || outcome == WEIR_ERR_STATE ? status : outcome;
    }
    return status;
}

static weir_status forget(int device)
{
    /* If in doubt, the memory is left to leak rather than freed twice. */
    bool intact = weir_driver.detects_reset && weir_driver.device_is_intact(device);
    if (intact || !weir_driver.detects_reset)
        WEIR_TRY(weir_runtime_synchronize());

    weir_stores_forget(device);
    weir_debug_forget(device, intact);
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        void *home = atomic_load(&arena->home);
        if (home && weir_lane_is_registered_on(home, device))
            atomic_store(&arena->home, NULL);
        if (arena->device == device)
            weir_arena_drop_all(arena, intact);
    }
    weir_record_forgetting(device);
    weir_lanes_forget(device, intact);
    weir_made_forget(device, intact);
    if (!intact)
        weir_driver.device_forget(device);
    return readmit_peers();
}

weir_status weir_device_forget(int device)
{
    if (weir_runtime_stage() != WEIR_STAGE_RUNNING)
        return weir_runtime_check();
    WEIR_TRY(weir_runtime_device(&device));
    weir_idle_pause();
    weir_status status = forget(device);
    weir_idle_resume();
    return status;
}
