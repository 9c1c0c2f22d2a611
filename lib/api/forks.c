/* forks.c: the exported functions that spread work over several streams, and gather it again. */
#include <stdlib.h>
#include <string.h>

#include "lib/api/arguments.h"
#include "lib/api/ordering.h"
#include "lib/runtime/runtime.h"
#include "lib/stream/made.h"

struct weir_stream_iterator {
    void *parent;
    int device;
    uint64_t generation; /* The device's, when the streams were made. */
    size_t count;
    size_t steps; /* In the open loop. */
    void *streams[];
};

/* Cleans up after a failure, so its own do not count. */
static void discard(size_t count, void **streams)
{
    for (size_t index = 0; index < count; index++) {
        weir_stream_destroy(streams[index]);
        streams[index] = NULL;
    }
}

weir_status weir_stream_fork(void *parent, weir_stream_type type, size_t count, void **children)
{
    int device;
    if (count > 0)
        WEIR_REQUIRE(children);
    WEIR_TRY(weir_runtime_stream(&parent, &device));
    for (size_t index = 0; index < count; index++) {
        weir_status status = weir_stream_create(type, device, &children[index]);
        if (status == WEIR_OK)
            status = weir_stream_follow(weir_stream_handle(children[index]), device, parent, device);
        if (status != WEIR_OK) {
            discard(index + 1, children);
            return status;
        }
    }
    return WEIR_OK;
}

/* A NULL child is the default stream of the parent's device, as a fork made it. */
static weir_status order_with_child(void *parent, int device, void *child, bool parent_follows)
{
    int child_device = device;
    if (child)
        WEIR_TRY(weir_stream_locate(child, &child_device));
    child = weir_stream_handle(child);
    return parent_follows ? weir_stream_follow(parent, device, child, child_device)
                          : weir_stream_follow(child, child_device, parent, device);
}

weir_status weir_stream_join(void *parent, weir_join_mode mode, size_t count, void **children)
{
    int device;
    if (count > 0)
        WEIR_REQUIRE(children);
    if ((unsigned)mode > WEIR_JOIN_NO_SYNC)
        return weir_fail(WEIR_ERR_INVALID, "unknown join mode %d", (int)mode);
    WEIR_TRY(weir_runtime_stream(&parent, &device));
    for (size_t index = 0; mode == WEIR_JOIN_DESTROY && index < count; index++) {
        if (children[index])
            WEIR_TRY(weir_made_stream_check(children[index]));
    }
    for (size_t index = 0; index < count; index++)
        WEIR_TRY(order_with_child(parent, device, children[index], true));
    for (size_t index = 0; mode == WEIR_JOIN_SYNC && index < count; index++)
        WEIR_TRY(order_with_child(parent, device, children[index], false));
    for (size_t index = 0; mode == WEIR_JOIN_DESTROY && index < count; index++) {
        WEIR_TRY(weir_stream_destroy(children[index]));
        children[index] = NULL;
    }
    return WEIR_OK;
}

weir_status weir_stream_iterator_create(void *parent, size_t count, weir_stream_iterator **iterator)
{
    enum {
        MAX_STREAMS = 1024
    };
    WEIR_REQUIRE(iterator);
    *iterator = NULL;
    if (count == 0 || count > MAX_STREAMS)
        return weir_fail(WEIR_ERR_INVALID, "an iterator takes 1 to %d streams, not %zu", MAX_STREAMS, count);
    weir_stream_iterator *made = calloc(1, sizeof *made + count * sizeof(void *));
    if (!made)
        return weir_fail_metadata();
    made->parent = parent;
    made->count = count;
    weir_status status = weir_runtime_stream(&parent, &made->device);
    if (status == WEIR_OK)
        status = weir_stream_fork(parent, WEIR_STREAM_NONBLOCKING, count, made->streams);
    if (status != WEIR_OK) {
        free(made);
        return status;
    }
    made->generation = weir_device_generation(made->device);
    *iterator = made;
    return WEIR_OK;
}

/* Once their device is forgotten, the handles may be anyone's. The default stream then stands in for them. */
static weir_status drop_lost_streams(weir_stream_iterator *iterator)
{
    WEIR_TRY(weir_runtime_refresh());
    if (iterator->generation != weir_device_generation(iterator->device))
        memset(iterator->streams, 0, iterator->count * sizeof(void *));
    return WEIR_OK;
}

/* A default stream as the parent stays that of the streams' device, whichever is current by now. */
static weir_status order_with_parent(weir_stream_iterator *iterator, size_t index, bool parent_follows)
{
    int device;
    void *stream = iterator->streams[index];
    if (!stream)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_stream(&stream, &device));
    return order_with_child(weir_stream_handle(iterator->parent), device, stream, parent_follows);
}

weir_status weir_stream_iterator_next(weir_stream_iterator *iterator, void **stream)
{
    WEIR_REQUIRE(iterator);
    WEIR_REQUIRE(stream);
    WEIR_TRY(drop_lost_streams(iterator));
    if (iterator->steps < iterator->count)
        WEIR_TRY(order_with_parent(iterator, iterator->steps, false));
    *stream = iterator->streams[iterator->steps++ % iterator->count];
    return WEIR_OK;
}

weir_status weir_stream_iterator_end(weir_stream_iterator *iterator, unsigned flags)
{
    WEIR_REQUIRE(iterator);
    if (flags & ~(unsigned)WEIR_ITERATOR_SYNCHRONIZE)
        return weir_fail(WEIR_ERR_INVALID, "unknown iterator flags 0x%x", flags & ~(unsigned)WEIR_ITERATOR_SYNCHRONIZE);
    WEIR_TRY(drop_lost_streams(iterator));
    for (size_t index = 0; index < weir_min(iterator->steps, iterator->count); index++) {
        if (flags & WEIR_ITERATOR_SYNCHRONIZE)
            WEIR_TRY(weir_stream_synchronize(iterator->streams[index]));
        else
            WEIR_TRY(order_with_parent(iterator, index, true));
    }
    iterator->steps = 0;
    return WEIR_OK;
}

weir_status weir_stream_iterator_destroy(weir_stream_iterator *iterator)
{
    if (!iterator)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_check());
    /* A shutdown has destroyed the streams already. */
    for (size_t index = 0; index < iterator->count; index++) {
        if (!weir_made_stream_exists(iterator->streams[index]))
            iterator->streams[index] = NULL;
    }
    WEIR_TRY(weir_stream_iterator_end(iterator, 0));
    for (size_t index = 0; index < iterator->count; index++) {
        WEIR_TRY(weir_stream_destroy(iterator->streams[index]));
        iterator->streams[index] = NULL;
    }
    free(iterator);
    return WEIR_OK;
}
