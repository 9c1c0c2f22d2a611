/* free_memory.c: tells the program of as much free memory as one allocation can really have. */
#include <stdio.h>
#include <string.h>

#include "preload/handlers.h"
#include "preload/pool.h"
#include "preload/resets.h"

static bool is_set(int device, const char *option, const char *fallback)
{
    char name[64];
    char value[64];
    snprintf(name, sizeof name, "device.%d.%s", device, option);
    return preload_weir()->option_get(name, value, sizeof value) == WEIR_OK && strcmp(value, fallback) != 0;
}

/* Starting weir fixes its options, which a program that links it may be about to choose by this very answer. So the
 * question starts it only if that changes the answer. */
static bool would_pool(const preload_vendor *vendor, preload_place place)
{
    return place.served &&
           (preload_weir()->runs_on(vendor->backend) || is_set(place.device, "limit", "unlimited") ||
            is_set(place.device, "headroom", "0")) &&
           preload_pools(vendor);
}

int preload_memory_info(const preload_call *call)
{
    const preload_vendor *vendor = preload_vendor_of(call);
    size_t *free_bytes = (size_t *)call->words[0];
    const size_t *total_bytes = (const size_t *)call->words[1];
    int result = preload_forward(call);
    if (result != PRELOAD_SUCCESS || !free_bytes)
        return result;
    preload_place place = vendor->locate(NULL);
    if (place.served)
        preload_notice_reset(vendor, place.device);
    bool pooled = would_pool(vendor, place);
    if (place.device >= 0 && preload_weir()->runs_on(vendor->backend))
        *free_bytes = preload_weir()->largest_request(place.device, *free_bytes, pooled);
    if (total_bytes && *free_bytes > *total_bytes)
        *free_bytes = *total_bytes;
    return result;
}
