/* cuda_work.h: the operations of the CUDA backend that make streams and queue work on them. */
#pragma once

#include "lib/backend/backend.h"

void weir_cuda_add_work_operations(weir_backend *backend);
