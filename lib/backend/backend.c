#include "lib/backend/backend.h"

#include "lib/base/pages.h"
#include "lib/base/status.h"

weir_backend weir_driver;

weir_status weir_backend_open(const weir_config *config)
{
    static const struct {
        size_t choice;
        weir_backend_opener *open;
    } vendors[] = {
        {WEIR_BACKEND_HIP, weir_hip_open}, {WEIR_BACKEND_CUDA, weir_cuda_open}, {WEIR_BACKEND_SYCL, weir_sycl_open}};
    for (size_t index = 0; index < WEIR_COUNT(vendors); index++) {
        bool named = config->backend == vendors[index].choice;
        if (!named && config->backend != WEIR_BACKEND_AUTO)
            continue;
        bool absent = false;
        weir_status status = vendors[index].open(&weir_driver, config, &absent);
        if (named || !absent)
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
