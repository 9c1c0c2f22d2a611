/* devices.c: the exported functions about the backend and its devices. */
#include "lib/api/arguments.h"
#include "lib/api/ordering.h"
#include "lib/runtime/runtime.h"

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

weir_status weir_device_forget(int device)
{
    if (weir_runtime_stage() != WEIR_STAGE_RUNNING)
        return weir_runtime_check();
    WEIR_TRY(weir_runtime_device(&device));
    return weir_resets_forget_on_request(device);
}
