/* streams.c: the exported functions of single streams. */
#include "lib/api/arguments.h"
#include "lib/api/ordering.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/made.h"

static weir_status check_stream(const void *stream)
{
    if (stream == WEIR_STREAM_PER_THREAD)
        return weir_fail(WEIR_ERR_INVALID, "the per-thread stream cannot be registered: it is another stream in every "
                                           "thread; create a stream and register that");
    return weir_runtime_refresh();
}

weir_status weir_stream_register(void *stream)
{
    WEIR_TRY(check_stream(stream));
    if (weir_stream_handle(stream) == WEIR_STREAM_LEGACY)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    return weir_lane_register(stream, true);
}

weir_status weir_stream_unregister(void *stream)
{
    WEIR_TRY(check_stream(stream));
    return weir_stream_handle(stream) == WEIR_STREAM_LEGACY ? WEIR_OK : weir_lane_unregister(stream, true);
}

weir_status weir_stream_create(weir_stream_type type, int device, void **stream)
{
    WEIR_REQUIRE(stream);
    *stream = NULL;
    if ((unsigned)type > WEIR_STREAM_NONBLOCKING)
        return weir_fail(WEIR_ERR_INVALID, "unknown stream type %d", (int)type);
    WEIR_TRY(weir_runtime_device(&device));
    return type == WEIR_STREAM_GLOBAL_BLOCKING
               ? WEIR_OK
               : weir_made_stream_create(device, type == WEIR_STREAM_DEFAULT_BLOCKING, stream);
}

weir_status weir_stream_destroy(void *stream)
{
    if (!stream)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_refresh());
    return weir_made_stream_destroy(stream);
}

weir_status weir_stream_synchronize(void *stream)
{
    int device;
    WEIR_TRY(weir_runtime_stream(&stream, &device));
    return weir_host_wait(device, stream);
}

weir_status weir_stream_query(void *stream, bool *done)
{
    int device;
    WEIR_REQUIRE(done);
    WEIR_TRY(weir_runtime_stream(&stream, &device));
    return weir_driver.stream_query(device, stream, done);
}

weir_status weir_stream_wait(void *stream, void *other)
{
    int device;
    int other_device;
    WEIR_TRY(weir_runtime_stream(&stream, &device));
    WEIR_TRY(weir_runtime_stream(&other, &other_device));
    return weir_stream_follow(stream, device, other, other_device);
}
