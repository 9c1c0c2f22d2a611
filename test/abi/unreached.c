/* unreached.c: brings the public types that no function names into the recorded ABI. It is not part of libweir. */
#include "weir/preload.h"
#include "weir/trace.h"

WEIR_API bool unreached_types(const weir_entry_points *entry_points, weir_trace_record record);

bool unreached_types(const weir_entry_points *entry_points, weir_trace_record record)
{
    return entry_points && record;
}
