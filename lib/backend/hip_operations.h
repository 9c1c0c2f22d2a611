/* hip_operations.h: the parts of the HIP backend's table, one for each file. */
#pragma once

#include "lib/backend/table.h"

void weir_hip_add_memory_operations(weir_backend *backend);
void weir_hip_add_stream_operations(weir_backend *backend);
void weir_hip_add_event_operations(weir_backend *backend);

/* Waits for the stream's work through an event. */
weir_status weir_hip_outlast(int device, void *stream);
