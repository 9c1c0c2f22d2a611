/* cuda_waits.h: makes a stream wait for an event, in a way that the driver cannot lose. */
#pragma once

#include "lib/base/common.h"

/* The backend's stream_wait. After a failure the stream may wait or not. */
weir_status weir_cuda_stream_wait(int device, void *stream, void *event);

/* After a reset, which took the device's relays with it. */
void weir_cuda_waits_forget(int device);

/* Waits for the device, if it has relays. */
void weir_cuda_waits_close(int device);
