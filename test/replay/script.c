#include "test/replay/script.h"

#include "test/support/checks.h"

trace script_of(trace_call *calls, size_t count)
{
    static trace_stream streams[] = {
        [DEFAULT_OF_0] = {1, 0, true}, [FIRST] = {0x100, 0, false},       [SECOND] = {0x200, 0, false},
        [DEFAULT_OF_1] = {1, 1, true}, [STREAM_OF_1] = {0x300, 1, false},
    };
    static trace_arena arenas[] = {
        [DEVICE_0] = {.kind = WEIR_DEVICE},
        [DEVICE_1] = {.kind = WEIR_DEVICE, .device = 1},
        [PINNED] = {.kind = WEIR_PINNED},
        [HOST] = {.kind = WEIR_HOST, .device = -1},
        [NAMED] = {.kind = WEIR_DEVICE, .name = "halo"},
        [NAMESAKE] = {.kind = WEIR_MANAGED, .name = "halo"},
    };
    trace made = {.calls = calls,
                  .call_count = count,
                  .arenas = arenas,
                  .arena_count = COUNT_OF(arenas),
                  .streams = streams,
                  .stream_count = COUNT_OF(streams),
                  .device_count = 2};
    for (const trace_call *call = calls; call < calls + count; call++) {
        made.slot_count = call->slot >= made.slot_count ? call->slot + 1 : made.slot_count;
        made.thread_count = call->thread >= made.thread_count ? call->thread + 1 : made.thread_count;
    }
    return made;
}
