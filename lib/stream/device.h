/* device.h: the lanes of frees that name no stream, and the two ways to outlast all the work of a device.
 *
 * CUDA's event for a whole context can be polled, but ruins every capture in the process, and only the preload can tell
 * that there is none. Freeing a scrap of the driver's memory ruins none, but blocks the host as cudaFree does. */
#pragma once

#include "lib/stream/lane.h"

/* After the backend has opened. False if the host is out of memory. */
bool weir_device_lanes_open(void);
void weir_device_lanes_close(void);

weir_lane *weir_device_lane(int device);
weir_lane *weir_all_devices_lane(void);

/* Between an `enter` that agrees and its `leave`, no capture is open and no device is reset. Only once. */
void weir_gate_set(bool (*enter)(void), void (*leave)(void));

/* Runs `work` between the two, or at once if there is no gate. */
void weir_gate_run(void (*work)(void *), void *argument);

/* If the first is true, an event may be recorded for a whole device until the second. */
bool weir_device_events_enter(void);
void weir_device_events_leave(void);

/* Whether the first would be true just now. */
bool weir_device_events_are_safe(void);

/* Waits for the work queued on the device by freeing a scrap, or if not even the host has one, by synchronising. */
weir_status weir_device_outlast(int device);

/* Keeps another scrap, in whose page the next ones take 3 microseconds instead of 80. Dropping it may wait. */
void weir_device_keep_scrap(int device);
void weir_device_drop_scrap(int device, bool intact);

/* Waits for every active device, passing over any that fails. It ruins captures. */
weir_status weir_devices_synchronize(void);
