/* resets.h: tells weir when a device was reset. */
#pragma once

#include "preload/call.h"

/* Catches a reset that came by a route which is not wrapped. True if the device's blocks may have gone just now. */
bool preload_notice_reset(const preload_vendor *vendor, int device);
