#include "lib/stream/device.h"

#include <stdlib.h>

#include "lib/backend/backend.h"
#include "lib/base/metadata.h"
#include "lib/base/status.h"

static weir_lane *device_lanes;
static weir_lane all_devices;
static _Atomic(void *) kept_scraps[WEIR_MAX_DEVICES];
static _Atomic(bool (*)(void)) enter_gate; /* Publishes the next. */
static void (*leave_gate)(void);

bool weir_device_lanes_open(void)
{
    device_lanes = weir_metadata_allocate((size_t)weir_driver.device_count * sizeof(weir_lane));
    for (int device = 0; device_lanes && device < weir_driver.device_count; device++) {
        weir_lane_init(&device_lanes[device], WEIR_LANE_DEVICE, device);
        device_lanes[device].lends_stream = true;
    }
    weir_lane_init(&all_devices, WEIR_LANE_ALL_DEVICES, WEIR_NO_DEVICE);
    return device_lanes != NULL;
}

void weir_device_lanes_close(void)
{
    for (int device = 0; device < weir_driver.device_count; device++)
        weir_device_drop_scrap(device, true);
    free(device_lanes);
    device_lanes = NULL;
}

weir_lane *weir_device_lane(int device)
{
    return device_lanes ? &device_lanes[device] : NULL;
}

weir_lane *weir_all_devices_lane(void)
{
    return weir_driver.device_count == 1 ? &device_lanes[0] : &all_devices;
}

void weir_gate_set(bool (*enter)(void), void (*leave)(void))
{
    leave_gate = leave;
    atomic_store(&enter_gate, enter);
}

void weir_gate_run(void (*work)(void *), void *argument)
{
    bool (*enter)(void) = atomic_load(&enter_gate);
    if (enter && !enter())
        return;
    work(argument);
    if (enter)
        leave_gate();
}

bool weir_device_events_enter(void)
{
    bool (*enter)(void) = atomic_load(&enter_gate);
    return weir_driver.has_device_events && (!weir_driver.device_events_ruin_captures || (enter && enter()));
}

void weir_device_events_leave(void)
{
    if (weir_driver.device_events_ruin_captures)
        leave_gate();
}

bool weir_device_events_are_safe(void)
{
    if (!weir_device_events_enter())
        return false;
    weir_device_events_leave();
    return true;
}

static weir_allocation scrap_on(int device, void *base)
{
    return (weir_allocation){.kind = WEIR_DEVICE, .device = device, .base = base, .bytes = 1};
}

weir_status weir_device_outlast(int device)
{
    weir_allocation scrap = scrap_on(device, NULL);
    WEIR_TRY(weir_driver.allocate(&scrap));
    if (!scrap.base) { /* A full device is when the wait is needed most. */
        scrap.kind = WEIR_PINNED;
        WEIR_TRY(weir_driver.allocate(&scrap));
    }
    return scrap.base ? weir_driver.release(&scrap) : weir_driver.device_synchronize(device);
}

void weir_device_keep_scrap(int device)
{
    weir_allocation scrap = scrap_on(device, NULL);
    if (!atomic_load(&kept_scraps[device]) && weir_driver.allocate(&scrap) == WEIR_OK && scrap.base &&
        !atomic_compare_exchange_strong(&kept_scraps[device], &(void *){NULL}, scrap.base))
        weir_driver.release(&scrap);
}

void weir_device_drop_scrap(int device, bool intact)
{
    weir_allocation scrap = scrap_on(device, atomic_exchange(&kept_scraps[device], NULL));
    if (scrap.base && intact)
        weir_driver.release(&scrap);
}

weir_status weir_devices_synchronize(void)
{
    weir_status status = WEIR_OK;
    for (int device = 0; device < weir_driver.device_count; device++) {
        bool active = false;
        weir_status outcome = weir_driver.device_is_active(device, &active);
        if (active)
            outcome = weir_driver.device_synchronize(device);
        /* A device that was reset has no work left. */
        status = outcome == WEIR_OK || outcome == WEIR_ERR_STATE ? status : outcome;
    }
    return status;
}
