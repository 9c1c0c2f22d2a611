/* streams.c: the exported functions that register streams. */
#include "lib/api/runtime.h"
#include "lib/base/status.h"
#include "lib/stream/registry.h"

static weir_status check_stream(const void *stream)
{
    if (stream == WEIR_STREAM_PER_THREAD)
        return weir_fail(WEIR_ERR_INVALID, "the per-thread stream cannot be registered: it is another stream in every "
                                           "thread; create a stream and register that");
    return weir_runtime_check();
}

weir_status weir_stream_register(void *stream)
{
    WEIR_TRY(check_stream(stream));
    if (weir_stream_handle(stream) == WEIR_STREAM_LEGACY)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    return weir_lane_register(stream);
}

weir_status weir_stream_unregister(void *stream)
{
    WEIR_TRY(check_stream(stream));
    return weir_stream_handle(stream) == WEIR_STREAM_LEGACY ? WEIR_OK : weir_lane_unregister(stream);
}
