/* unpooled.c: calls that always go to the driver. They get weir's idle memory if they need it, and are counted. */
#include "preload/handlers.h"
#include "preload/pool.h"
#include "preload/tally.h"

/* CUDA and HIP agree on this type of graph node. */
enum {
    ALLOCATION_NODE = 10
};

int preload_retry(const preload_call *call)
{
    int result = preload_forward(call);
    return preload_makes_room(preload_vendor_of(call), result) ? preload_forward(call) : result;
}

/* `bytes` is 0 if the call does not say. */
static int count(const preload_call *call, preload_route route, size_t bytes)
{
    uint64_t began = preload_tally_now();
    int result = preload_retry(call);
    if (result == PRELOAD_SUCCESS)
        preload_tally_allocation(WEIR_DEVICE, route, bytes, false, began);
    return result;
}

int preload_create_memory(const preload_call *call)
{
    return count(call, PRELOAD_PASSED_VIRTUAL, call->words[1]);
}

int preload_create_array(const preload_call *call)
{
    return count(call, PRELOAD_PASSED_ARRAY, 0);
}

int preload_add_allocation_node(const preload_call *call)
{
    return count(call, PRELOAD_PASSED_GRAPH, 0);
}

int preload_add_node(const preload_call *call)
{
    const int *type = (const int *)call->words[call->function->word_count - 1];
    return type && *type == ALLOCATION_NODE ? preload_add_allocation_node(call) : preload_retry(call);
}
