/* cuda_pages.h: the operations of the CUDA backend that map pages into reserved ranges. */
#pragma once

#include "lib/backend/table.h"

void weir_cuda_add_page_operations(weir_backend *backend);

/* Whether `ptr` lies in a mapped page to which the device has no access. */
bool weir_cuda_is_out_of_reach(int device, const void *ptr);
