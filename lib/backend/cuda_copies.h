/* cuda_copies.h: the operations of the CUDA backend that copy and fill memory. */
#pragma once

#include "lib/backend/table.h"

void weir_cuda_add_copy_operations(weir_backend *backend);
