/* cuda_work.h: the operations of the CUDA backend on streams, and its hints for managed memory. */
#pragma once

#include "lib/backend/table.h"

void weir_cuda_add_work_operations(weir_backend *backend);
