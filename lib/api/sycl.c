/* sycl.c: the exported functions that only the SYCL backend has. */
#include "weir/sycl.h"

#include "lib/api/arguments.h"
#include "lib/backend/sycl.h"
#include "lib/runtime/runtime.h"

static weir_status require_sycl(weir_status failure)
{
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    if (!weir_sycl_in_use())
        return weir_fail(failure, "weir has started on the %s backend; set backend=sycl before the first allocation",
                         weir_driver.name);
    return WEIR_OK;
}

weir_status weir_sycl_set_context(const void *context)
{
    WEIR_TRY(weir_runtime_stage() == WEIR_STAGE_RUNNING ? require_sycl(WEIR_ERR_STATE) : weir_runtime_check());
    return weir_sycl_name_context(context);
}

weir_status weir_sycl_watch_queue(const void *queue)
{
    WEIR_REQUIRE(queue);
    WEIR_TRY(require_sycl(WEIR_ERR_UNSUPPORTED));
    return weir_sycl_in_use()->watch_queue(queue);
}

weir_status weir_sycl_stream_queue(void *stream, void **queue)
{
    int device;
    WEIR_REQUIRE(queue);
    *queue = NULL;
    WEIR_TRY(require_sycl(WEIR_ERR_UNSUPPORTED));
    WEIR_TRY(weir_runtime_stream(&stream, &device));
    return weir_sycl_in_use()->stream_queue(device, stream, queue);
}
