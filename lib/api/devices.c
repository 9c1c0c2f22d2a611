/* devices.c: the exported functions about the backend and its devices. */
#include "lib/api/arguments.h"
#include "lib/api/runtime.h"
#include "lib/arena/supply.h"
#include "lib/stream/registry.h"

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

weir_status weir_device_forget(int device)
{
    if (weir_runtime_stage() != WEIR_STAGE_RUNNING)
        return weir_runtime_check();
    WEIR_TRY(weir_runtime_device(&device));
    /* If in doubt, the memory is left to leak rather than freed twice. */
    bool intact = weir_driver.detects_reset && weir_driver.device_is_intact(device);
    if (intact || !weir_driver.detects_reset)
        WEIR_TRY(weir_runtime_synchronize());

    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        void *home = atomic_load(&arena->home);
        if (home && weir_lane_is_registered_on(home, device))
            atomic_store(&arena->home, NULL);
        if (arena->device == device)
            weir_arena_drop_all(arena, intact);
    }
    weir_lanes_forget(device, intact);
    if (!intact)
        weir_driver.device_forget(device);
    return WEIR_OK;
}
