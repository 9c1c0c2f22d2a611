#include "lib/debug/promises.h"

#include "lib/debug/finding.h"
#include "lib/debug/options.h"
#include "lib/stream/registry.h"

/* The thread's message says which. */
static weir_status fail_broken(void)
{
    weir_finding(NULL, true, "broken promise: %s", weir_last_error());
    return WEIR_ERR_STATE;
}

static weir_status check_registered(weir_lane *lane, void *stream)
{
    weir_stream_state state;
    weir_status status = weir_driver.stream_inspect(WEIR_NO_DEVICE, stream, &state);
    /* The handle is to blame only if the driver answers for another stream, and then refuses this one again. */
    if (status != WEIR_OK) {
        WEIR_TRY(weir_driver.stream_inspect(lane->device, WEIR_STREAM_LEGACY, &state));
        status = weir_driver.stream_inspect(WEIR_NO_DEVICE, stream, &state);
    }
    if (status != WEIR_OK)
        weir_prefix_error(
            "stream %p is registered, but the driver rejects it; unregister a stream before destroying it", stream);
    else if (state.capturing)
        weir_set_error("stream %p is registered, and is capturing; unregister a stream before capturing on it", stream);
    else if (weir_driver.has_stream_ids && state.id + 1 != atomic_load(&lane->key))
        weir_set_error("stream %p was destroyed while registered, and another stream has its handle; unregister a "
                       "stream before destroying it",
                       stream);
    else
        return WEIR_OK;
    return fail_broken();
}

weir_status weir_promises_check(void *stream)
{
    if (!weir_debug.promises)
        return WEIR_OK;
    weir_lane *lane = stream ? weir_lane_hint(stream) : NULL;
    return lane ? check_registered(lane, stream) : WEIR_OK;
}
