/* backend.h: opens a backend, and takes memory of any kind through it. */
#pragma once

#include "lib/backend/table.h"

/* Chooses a backend and fills `weir_driver`. */
weir_status weir_backend_open(const weir_config *config);
void weir_backend_close(void);

/* Before the first WEIR_HOST memory is taken. */
void weir_backend_prepare_host(const weir_config *config);

/* As the table's `allocate` and `release`, but WEIR_HOST memory needs no open backend. */
weir_status weir_backend_allocate(weir_allocation *allocation);
weir_status weir_backend_release(const weir_allocation *allocation, bool at_once);
