/* cuda_own_streams.h: two streams on each device that carry no work, and what they spare the program's streams. */
#pragma once

#include "lib/backend/table.h"

/* Within the device's context. Creating a stream can wait for a running kernel, so it is best done at the first
 * allocation. After a failure it is tried again when they are needed. */
void weir_cuda_own_streams_prepare(int device);
void weir_cuda_own_streams_drop(int device, bool intact);

/* The table's release_at_once and event_record_behind_default. */
weir_status weir_cuda_release_at_once(const weir_allocation *allocation);
weir_status weir_cuda_record_behind_default(int device, void *event);
