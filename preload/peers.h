/* peers.h: whether other devices' kernels may be using a device's memory. */
#pragma once

#include <stdbool.h>

bool preload_has_peers(void);

/* Enables peer access that the program has not asked for in so many words. */
bool preload_admit_peer(int device, int owner);
