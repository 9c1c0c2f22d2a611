#include "lib/heap/live.h"

#include "lib/base/status.h"
#include "lib/heap/segment.h"

weir_address_map weir_block_map;

void weir_explain_not_owned(const void *ptr)
{
    weir_segment_facts facts;
    if (!weir_segment_find((uintptr_t)ptr, &facts))
        weir_set_error("%p is not in weir's memory; use the allocator that it came from", ptr);
    else if ((uintptr_t)ptr % WEIR_ALIGNMENT != 0)
        weir_set_error("%p points inside a block of %s memory; pass the block's start", ptr,
                       weir_kind_name(facts.kind));
    else
        weir_set_error(
            "%p is not the start of a live block of %s memory: it was freed already, or points inside a block", ptr,
            weir_kind_name(facts.kind));
}
