/* cuda_graphs.h: the operations of the CUDA backend on a graph that is being captured. */
#pragma once

#include "lib/backend/table.h"

/* Adds none if the driver has no user objects. */
void weir_cuda_add_graph_operations(weir_backend *backend);
