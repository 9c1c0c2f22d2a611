#include "lib/backend/backend.h"

#include "lib/base/pages.h"
#include "lib/base/status.h"

weir_backend weir_driver;

weir_status weir_backend_open(const weir_config *config)
{
    if (config->backend == WEIR_BACKEND_HIP || config->backend == WEIR_BACKEND_SYCL)
        return weir_fail(WEIR_ERR_UNSUPPORTED, "backend=%s is not in this version of weir; use auto, cuda or host",
                         config->backend == WEIR_BACKEND_HIP ? "hip" : "sycl");
    if (config->backend != WEIR_BACKEND_HOST) {
        bool absent = false;
        weir_status status = weir_cuda_open(&weir_driver, &absent);
        if (!absent || config->backend == WEIR_BACKEND_CUDA)
            return status;
        weir_set_error("%s", "");
    }
    weir_host_open(&weir_driver, config);
    return WEIR_OK;
}

void weir_backend_close(void)
{
    weir_driver.close();
    weir_driver = (weir_backend){0};
}

weir_status weir_backend_allocate(weir_allocation *allocation)
{
    if (allocation->kind != WEIR_HOST)
        return weir_driver.allocate(allocation);
    allocation->base = weir_pages_map(allocation->bytes);
    return WEIR_OK;
}

weir_status weir_backend_release(const weir_allocation *allocation)
{
    if (allocation->kind != WEIR_HOST)
        return weir_driver.release(allocation);
    weir_pages_unmap(allocation->base, allocation->bytes);
    return WEIR_OK;
}
