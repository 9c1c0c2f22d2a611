/* free_memory.c: tells the program of as much free memory as one allocation can really have. */
#include "preload/handlers.h"
#include "preload/pool.h"
#include "preload/resets.h"

int preload_memory_info(const preload_call *call)
{
    const preload_vendor *vendor = preload_vendor_of(call);
    size_t *free_bytes = (size_t *)call->words[0];
    const size_t *total_bytes = (const size_t *)call->words[1];
    int result = preload_forward(call);
    if (result != PRELOAD_SUCCESS || !free_bytes || preload_weir()->in_callback()) /* Its calls are not pooled. */
        return result;
    preload_place place = preload_locate(vendor, NULL);
    bool pooled = place.served && preload_pools_if_bounded(vendor, place.device);
    if (place.device >= 0 && preload_weir()->runs_on(vendor->backend))
        *free_bytes = preload_weir()->largest_request(place.device, *free_bytes, pooled);
    if (total_bytes && *free_bytes > *total_bytes)
        *free_bytes = *total_bytes;
    return result;
}
