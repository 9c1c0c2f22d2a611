/* Each operation of the helper, through SUNDIALS's own functions, on the stand-in driver. */
#include <weir/sundials.h>

#include "integrations/stand_in.h"

static SUNContext context;
static const SUNMemoryType types[] = {SUNMEMTYPE_HOST, SUNMEMTYPE_PINNED, SUNMEMTYPE_DEVICE, SUNMEMTYPE_UVM};
static const weir_kind kinds[] = {WEIR_HOST, WEIR_PINNED, WEIR_DEVICE, WEIR_MANAGED};

static SUNMemory take(SUNMemoryHelper helper, size_t bytes, SUNMemoryType type, void *queue)
{
    SUNMemory memory = NULL;
    EXPECT(SUNMemoryHelper_Alloc(helper, &memory, bytes, type, queue) == 0 && memory->type == type && memory->own);
    return memory;
}

/* Returns the address that the memory had. */
static void *give(SUNMemoryHelper helper, SUNMemory memory, void *queue)
{
    void *address = memory->ptr;
    EXPECT(SUNMemoryHelper_Dealloc(helper, memory, queue) == 0);
    return address;
}

static SUNMemory wrap(SUNMemoryHelper helper, void *ptr, SUNMemoryType type)
{
#if SUNDIALS_VERSION_MAJOR >= 7
    return SUNMemoryHelper_Wrap(helper, ptr, type);
#else
    (void)helper;
    return SUNMemoryHelper_Wrap(ptr, type);
#endif
}

static void host_memory_needs_no_driver(SUNMemoryHelper helper)
{
    char text[] = "weir";
    SUNMemory memory = take(helper, sizeof text, SUNMEMTYPE_HOST, NULL), wrapped = wrap(helper, text, SUNMEMTYPE_HOST);
    EXPECT(SUNMemoryHelper_CopyAsync(helper, memory, wrapped, sizeof text, NULL) == 0);
    EXPECT(strcmp((char *)memory->ptr, text) == 0 && stat_of("host.live_blocks") == 1);
    give(helper, wrapped, NULL);
    give(helper, memory, NULL);
    EXPECT(fake_call_count(NULL) == 0);
}

static void bytes_travel_between_all_types(SUNMemoryHelper helper, void *queue)
{
    for (int pair = 0; pair < 16; pair++) {
        int sent = 100 + pair, received = 0;
        SUNMemory first = take(helper, sizeof sent, types[pair / 4], queue);
        SUNMemory second = take(helper, sizeof sent, types[pair % 4], queue);
        SUNMemory in = wrap(helper, &sent, SUNMEMTYPE_HOST), out = wrap(helper, &received, SUNMEMTYPE_HOST);
        EXPECT(info_of(first->ptr).kind == kinds[pair / 4] && info_of(first->ptr).owner);
        EXPECT(SUNMemoryHelper_Copy(helper, first, in, sizeof sent, queue) == 0);
        EXPECT(SUNMemoryHelper_CopyAsync(helper, second, first, sizeof sent, queue) == 0);
        EXPECT_OK(weir_device_synchronize(0));
        EXPECT(SUNMemoryHelper_Copy(helper, out, second, sizeof sent, queue) == 0 && received == sent);
        give(helper, in, queue);
        give(helper, out, queue);
        give(helper, first, queue);
        give(helper, second, queue);

        SUNMemory empty = take(helper, 0, types[pair % 4], queue);
        EXPECT(SUNMemoryHelper_Copy(helper, empty, empty, 0, queue) == 0);
        EXPECT(SUNMemoryHelper_CopyAsync(helper, empty, empty, 0, queue) == 0);
        give(helper, empty, queue);
    }
    settle();
}

/* As after N_VSetKernelExecPolicy_Cuda, the work is not on the stream that the calls name. */
static void by_default_a_block_outlasts_every_stream(SUNMemoryHelper helper)
{
    gate closed;
    void *named = new_stream(), *busy = new_stream();
    SUNMemory memory = take(helper, WHOLE, SUNMEMTYPE_DEVICE, &named);
    stall(busy, &closed);
    write_on(busy, memory->ptr);
    void *first = give(helper, memory, &named);
    memory = take(helper, WHOLE, SUNMEMTYPE_DEVICE, &named);
    EXPECT(memory->ptr != first && !closed.host_waited);
    write_on(named, memory->ptr);
    EXPECT_OK(weir_stream_destroy(named));
    give(helper, memory, &named);
    settle();
}

static void in_stream_order_only_that_stream_has_it_at_once(SUNMemoryHelper helper)
{
    gate closed;
    void *stream = new_stream(), *other = new_stream();
    SUNMemory memory = take(helper, WHOLE, SUNMEMTYPE_DEVICE, &stream);
    SUNMemory staged = take(helper, WHOLE, SUNMEMTYPE_PINNED, &stream);
    stall(stream, &closed);
    write_on(stream, memory->ptr);
    EXPECT(SUNMemoryHelper_CopyAsync(helper, staged, memory, WHOLE, &stream) == 0);
    void *first = give(helper, memory, &stream), *first_staged = give(helper, staged, &stream);

    SUNMemory elsewhere = take(helper, WHOLE, SUNMEMTYPE_DEVICE, &other);
    SUNMemory unnamed = take(helper, WHOLE, SUNMEMTYPE_DEVICE, NULL);
    memory = take(helper, WHOLE, SUNMEMTYPE_DEVICE, &stream);
    staged = take(helper, WHOLE, SUNMEMTYPE_PINNED, &stream);
    EXPECT(memory->ptr == first && staged->ptr != first_staged && !closed.host_waited);
    EXPECT(SUNMemoryHelper_Copy(helper, memory, staged, WHOLE, &stream) == 0 && closed.host_waited);
    give(helper, memory, &stream);
    give(helper, staged, &stream);
    give(helper, elsewhere, &other);
    give(helper, unnamed, NULL);
    settle();
}

static void failures_are_returned(SUNMemoryHelper helper)
{
    SUNMemory memory = take(helper, WHOLE, SUNMEMTYPE_DEVICE, NULL), refused = memory;
    EXPECT(SUNMemoryHelper_Alloc(helper, &refused, (size_t)1 << 40, SUNMEMTYPE_DEVICE, NULL) < 0 && !refused);
    EXPECT(SUNMemoryHelper_Alloc(helper, &refused, 1, (SUNMemoryType)9, NULL) < 0);
    SUNMemory inside = wrap(helper, (char *)memory->ptr + WHOLE / 2, SUNMEMTYPE_DEVICE);
    EXPECT(SUNMemoryHelper_Copy(helper, inside, memory, WHOLE, NULL) < 0);
    inside->own = SUNTRUE;
    EXPECT(SUNMemoryHelper_Dealloc(helper, inside, NULL) < 0);
    inside->own = SUNFALSE;
    give(helper, inside, NULL);
    EXPECT(stat_of("device.live_blocks") == 1);
    give(helper, memory, NULL);
    EXPECT(!weir_sundials_helper(NULL, 0) && !weir_sundials_helper(context, 2));
}

#if WEIR_SUNDIALS_SINCE_(6, 5)
static bool counts_are(SUNMemoryHelper helper, SUNMemoryType type, size_t taken, size_t given, size_t live, size_t peak)
{
    unsigned long allocations = 99, frees = 99;
    size_t bytes = 99, most = 99;
    EXPECT(SUNMemoryHelper_GetAllocStats(helper, type, &allocations, &frees, &bytes, &most) == 0);
    return allocations == taken && frees == given && bytes == live && most == peak;
}

static void each_helper_counts_each_type(SUNMemoryHelper used)
{
    SUNMemoryHelper helper = SUNMemoryHelper_Clone(used);
    for (int index = 0; index < 4; index++) {
        EXPECT(counts_are(helper, types[index], 0, 0, 0, 0));
        SUNMemory kept = take(helper, 100, types[index], NULL);
        give(helper, take(helper, 30, types[index], NULL), NULL);
        give(helper, wrap(helper, kept->ptr, types[index]), NULL);
        EXPECT(kept->bytes == 100 && counts_are(helper, types[index], 2, 1, 100, 130));
        give(helper, kept, NULL);
        EXPECT(counts_are(helper, types[index], 2, 2, 0, 130));
    }
    EXPECT(SUNMemoryHelper_Destroy(helper) == 0);
}
#endif

#if WEIR_SUNDIALS_SINCE_(7, 3)
static void strides_and_the_default_queue_are_kept(SUNMemoryHelper ordered)
{
    gate closed;
    void *stream = new_stream();
    EXPECT(SUNMemoryHelper_SetDefaultQueue(ordered, &stream) == 0);
    SUNMemoryHelper helper = SUNMemoryHelper_Clone(ordered);
    EXPECT(SUNMemoryHelper_SetDefaultQueue(ordered, NULL) == 0);
    settle();
    SUNMemory memory = NULL, target = take(helper, WHOLE, SUNMEMTYPE_PINNED, NULL);
    EXPECT(SUNMemoryHelper_AllocStrided(helper, &memory, WHOLE, 8, SUNMEMTYPE_DEVICE, NULL) == 0);
    EXPECT(memory->stride == 8);
    stall(stream, &closed);
    write_on(stream, memory->ptr);
    EXPECT(SUNMemoryHelper_CopyAsync(helper, target, memory, WHOLE, NULL) == 0);
    void *first = give(helper, memory, NULL);
    EXPECT(give(helper, take(helper, WHOLE, SUNMEMTYPE_DEVICE, NULL), NULL) == first && !closed.host_waited);
    give(helper, target, NULL);
    EXPECT(SUNMemoryHelper_Destroy(helper) == 0);
    settle();
}
#endif

int main(void)
{
#if SUNDIALS_VERSION_MAJOR >= 7
    EXPECT(SUNContext_Create(SUN_COMM_NULL, &context) == 0);
#else
    EXPECT(SUNContext_Create(NULL, &context) == 0);
#endif
    SUNMemoryHelper plain = weir_sundials_helper(context, 0);
    SUNMemoryHelper original = weir_sundials_helper(context, WEIR_SUNDIALS_STREAM_ORDERED);
    SUNMemoryHelper ordered = SUNMemoryHelper_Clone(original);
    EXPECT(SUNMemoryHelper_Destroy(original) == 0 && SUNMemoryHelper_ImplementsRequiredOps(ordered));

    host_memory_needs_no_driver(plain);
    EXPECT_OK(weir_device_set(0));
    void *stream = new_stream();
    bytes_travel_between_all_types(plain, NULL);
    bytes_travel_between_all_types(ordered, &stream);
    by_default_a_block_outlasts_every_stream(plain);
    in_stream_order_only_that_stream_has_it_at_once(ordered);
    failures_are_returned(plain);
#if WEIR_SUNDIALS_SINCE_(6, 5)
    each_helper_counts_each_type(plain);
#endif
#if WEIR_SUNDIALS_SINCE_(7, 3)
    strides_and_the_default_queue_are_kept(ordered);
#endif
    EXPECT(stat_of("host.live_blocks") + stat_of("pinned.live_blocks") == 0);
    EXPECT(stat_of("device.live_blocks") + stat_of("managed.live_blocks") == 0);
    EXPECT(SUNMemoryHelper_Destroy(plain) == 0 && SUNMemoryHelper_Destroy(ordered) == 0);
    SUNContext_Free(&context);
    printf("The helper works with SUNDIALS %s.\n", SUNDIALS_VERSION);
}
