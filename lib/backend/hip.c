#include "lib/backend/backend.h"
#include "lib/base/status.h"

weir_status weir_hip_open(weir_backend *backend, const weir_config *config, bool *absent)
{
    (void)backend, (void)config;
    *absent = true;
    return weir_fail(WEIR_ERR_UNSUPPORTED, "backend=hip is not in this version of weir; use auto, cuda or host");
}
