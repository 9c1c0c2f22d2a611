#include "lib/supply/callback.h"

atomic_uint weir_callbacks_running;
static _Thread_local bool inside;

bool weir_in_callback(void)
{
    return inside;
}

weir_status weir_call_back(int device, void (*work)(void *), void *argument)
{
    weir_status status = WEIR_OK;
    inside = true;
    atomic_fetch_add(&weir_callbacks_running, 1);
    if (device != WEIR_NO_DEVICE && weir_driver.on_device)
        status = weir_driver.on_device(device, work, argument);
    else
        work(argument);
    atomic_fetch_sub(&weir_callbacks_running, 1);
    inside = false;
    return status;
}

void weir_call_back_anyway(int device, void (*work)(void *), void *argument)
{
    if (weir_call_back(device, work, argument) != WEIR_OK)
        weir_call_back(WEIR_NO_DEVICE, work, argument);
}
