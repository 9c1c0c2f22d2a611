/* resets.h: drops what the preload and weir knew of a device that was reset. */
#pragma once

#include "preload/call.h"

/* The device whose primary context the thread has, if the preload has met it since its last reset. Otherwise -1. */
int preload_known_device(const preload_vendor *vendor, uint64_t *incarnation);

/* As the vendor's `locate`, but it also catches a reset there that came by a route which is not wrapped. */
preload_place preload_locate(const preload_vendor *vendor, void *stream);

/* As preload_owns, but not if the memory has gone in such a reset. */
bool preload_still_owns(const preload_vendor *vendor, const void *ptr, weir_pointer_attributes *attributes);

/* The device whose next reset will end what is now made on the stream, or -1 if its context is not a primary one. */
int preload_resettable_device(const preload_vendor *vendor, void *stream);
