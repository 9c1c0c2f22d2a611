/* sycl.h: finds and loads the SYCL module, which then stays for the life of the process. */
#pragma once

#include "lib/backend/sycl_module.h"

/* NULL unless SYCL is the backend in use. */
const weir_sycl_module *weir_sycl_in_use(void);

weir_status weir_sycl_name_context(const void *context);
bool weir_sycl_has_named_context(void);
