#include "lib/api/arguments.h"

#include "lib/heap/segment.h"

weir_status weir_check_inside(const void *ptr, size_t bytes)
{
    weir_segment_facts facts;
    if (bytes > PTRDIFF_MAX)
        return weir_check_size(bytes);
    if (weir_segment_find((uintptr_t)ptr, &facts) && bytes > facts.base + facts.bytes - (uintptr_t)ptr)
        return weir_fail(WEIR_ERR_INVALID, "the %zu bytes at %p run past the end of their block of %s memory", bytes,
                         ptr, weir_kind_name(facts.kind));
    return WEIR_OK;
}
