/* cuda_pinned.h: pinned memory, as huge pages that weir registers or as the driver's own. */
#pragma once

#include "lib/backend/table.h"

void weir_cuda_prepare_pinned(void);

/* These two are called in the device's context, in relaxed capture mode. */
weir_status weir_cuda_allocate_pinned(weir_allocation *allocation);
weir_status weir_cuda_release_pinned(const weir_allocation *allocation);

/* Unmaps the device's huge pages whose registration a reset has ended. No arena may still own any of them. */
void weir_cuda_drop_unregistered(int device);
