/* Named arenas, trimming, and the options that shape an arena. */
#include "test/support/checks.h"

static void stop(void)
{
    assert_ok(weir_shutdown());
}

TestSuite(arenas, .fini = stop);

static weir_arena *create(const char *name, const char *conf)
{
    weir_arena *arena;
    assert_ok(weir_arena_create(name, WEIR_DEVICE, WEIR_CURRENT_DEVICE, conf, 0, NULL, &arena));
    return arena;
}

static void *take_from(weir_arena *arena, size_t bytes)
{
    void *ptr;
    assert_ok(weir_arena_malloc(arena, &ptr, bytes, 0));
    return ptr;
}

Test(arenas, a_named_arena_has_its_own_memory_and_figures)
{
    weir_arena *found;
    weir_arena_attributes attributes = {.struct_size = sizeof attributes};
    uint64_t live;
    weir_arena *arena = create("scratch", "initial=16MiB");
    void *block = take_from(arena, 1000);
    take(2000, WEIR_DEVICE);
    assert_ok(weir_arena_find("scratch", &found));
    assert_ok(weir_arena_info(found, &attributes));
    assert_ok(weir_arena_stat(arena, "live_bytes", &live));
    cr_assert(found == arena && info_of(block).owner == arena && live == 1000);
    cr_assert(attributes.kind == WEIR_DEVICE && attributes.device == 0);
    cr_assert_str_eq(attributes.name, "scratch");
    assert_stat("arena.scratch.held_bytes", 16 * MIB);
    assert_stat("device.held_bytes", 18 * MIB);

    assert_fails(weir_arena_destroy(arena), WEIR_ERR_STATE, "1 live blocks");
    assert_ok(weir_free(block));
    assert_ok(weir_arena_destroy(arena));
    assert_stat("device.held_bytes", 2 * MIB);
    assert_fails(weir_arena_find("scratch", &found), WEIR_ERR_INVALID, "no arena named 'scratch'");
    create("scratch", NULL);
}

Test(arenas, its_own_limit_and_its_kinds_both_apply)
{
    void *ptr;
    assert_ok(weir_init("device.limit=10MiB"));
    weir_arena *arena = create("small", "limit=4MiB");
    assert_fails(weir_arena_malloc(arena, &ptr, 5 * MIB, 0), WEIR_ERR_NO_MEMORY, "raise the arena's limit");
    take(8 * MIB, WEIR_DEVICE);
    assert_fails(weir_arena_malloc(arena, &ptr, 3 * MIB, 0), WEIR_ERR_NO_MEMORY, "raise device.limit");
    take_from(arena, 2 * MIB);
    assert_stat("device.peak_held_bytes", 10 * MIB);
}

Test(arenas, a_home_stream_orders_calls_that_name_none)
{
    weir_arena *arena;
    int stream;
    assert_ok(weir_arena_create("homed", WEIR_DEVICE, 0, NULL, WEIR_ARENA_HOME_STREAM, &stream, &arena));
    assert_ok(weir_arena_free(arena, take_from(arena, 4 * MIB)));
    assert_stat("arena.homed.reusable_bytes", 4 * MIB);
    weir_arena *plain = create("plain", NULL);
    assert_ok(weir_arena_free(plain, take_from(plain, 4 * MIB)));
    assert_stat("arena.plain.pending_bytes", 4 * MIB);
    assert_fails(weir_arena_free(arena, take_from(plain, 1)), WEIR_ERR_NOT_OWNED, "another arena");
    assert_ok(weir_arena_destroy(arena));
    assert_fails(weir_stream_unregister(&stream), WEIR_ERR_INVALID, "not registered");
}

Test(arenas, bad_arguments_create_nothing)
{
    weir_arena *arena = create("taken", NULL);
    void *ptr;
    int stream;
    assert_fails(weir_arena_create("taken", WEIR_PINNED, 0, NULL, 1, &stream, &arena), WEIR_ERR_INVALID, "exists");
    assert_fails(weir_stream_unregister(&stream), WEIR_ERR_INVALID, "not registered");
    assert_fails(weir_arena_create("a.b", WEIR_DEVICE, 0, NULL, 0, NULL, &arena), WEIR_ERR_INVALID, "'a.b'");
    assert_fails(weir_arena_create("", WEIR_DEVICE, 0, NULL, 0, NULL, &arena), WEIR_ERR_INVALID, "letters");
    assert_fails(weir_arena_create("a", WEIR_DEVICE, 0, NULL, 6, NULL, &arena), WEIR_ERR_INVALID, "flags 0x6");
    assert_fails(weir_arena_create("a", WEIR_DEVICE, 0, NULL, 0, &stream, &arena), WEIR_ERR_INVALID, "needs the flag");
    assert_fails(weir_arena_create("a", WEIR_DEVICE, 1, NULL, 0, NULL, &arena), WEIR_ERR_INVALID, "no device 1");
    assert_fails(weir_arena_create("a", WEIR_DEVICE, 0, "limt=1g", 0, NULL, &arena), WEIR_ERR_CONFIG, "is 'limit'");
    assert_fails(weir_arena_find("a", &arena), WEIR_ERR_INVALID, "no arena");
    assert_fails(weir_arena_malloc(arena, &ptr, 1, 384), WEIR_ERR_INVALID, "alignment 384");
    assert_fails(weir_arena_malloc_async(arena, &ptr, 1, 2 * GIB, NULL), WEIR_ERR_INVALID, "alignment");
    assert_fails(weir_arena_malloc(NULL, &ptr, 1, 0), WEIR_ERR_INVALID, "'arena' is NULL");
    assert_ok(weir_arena_default(WEIR_DEVICE, 0, &arena));
    assert_fails(weir_arena_destroy(arena), WEIR_ERR_INVALID, "default arena");
    assert_stat("device.held_bytes", 0);
}

Test(arenas, a_trim_stops_at_the_size_to_keep)
{
    weir_arena *arena = create("trimmed", NULL);
    void *blocks[5];
    size_t released;
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        blocks[index] = take_from(arena, 10 * MIB);
    for (size_t index = 1; index < COUNT_OF(blocks); index++)
        assert_ok(weir_free(blocks[index]));
    assert_ok(weir_arena_trim(arena, 35 * MIB, &released));
    cr_assert_eq(released, 20 * MIB);
    assert_ok(weir_arena_trim(arena, 30 * MIB, &released));
    cr_assert_eq(released, 0);
    assert_ok(weir_arena_trim(arena, 0, NULL));
    assert_stat("arena.trimmed.held_bytes", 10 * MIB);
}

Test(arenas, s10_an_initial_segment_is_taken_on_first_use_and_serves_every_size)
{
    assert_ok(weir_init("pinned.initial=64MiB"));
    assert_stat("pinned.held_bytes", 0);
    for (size_t bytes = 1; bytes <= 16 * MIB; bytes *= 2)
        take(bytes, WEIR_PINNED);
    assert_stat("pinned.held_bytes", 64 * MIB);
    assert_stat("pinned.driver_allocations", 1);
}

Test(arenas, without_pooling_each_block_is_a_driver_allocation)
{
    assert_ok(weir_init("device.pooling=off"));
    for (uint64_t round = 1; round <= 3; round++) {
        void *blocks[] = {take_on(100, WEIR_DEVICE, NULL), take_on(100, WEIR_DEVICE, NULL)};
        cr_assert(info_of(blocks[0]).offset == 0 && info_of(blocks[1]).offset == 0);
        assert_ok(weir_free_async(blocks[0], NULL));
        assert_ok(weir_free_async(blocks[1], NULL));
        assert_stat("device.held_bytes", 0);
        assert_stat("device.driver_allocations", 2 * round);
    }
}

Test(arenas, a_small_long_lived_block_does_not_pin_a_large_segment)
{
    assert_ok(weir_free_async(take_on(100 * MIB, WEIR_DEVICE, NULL), NULL));
    take_on(200 * KIB, WEIR_DEVICE, NULL);
    take_on(150 * MIB, WEIR_DEVICE, NULL);
    assert_stat("device.peak_held_bytes", 152 * MIB);
}

Test(arenas, the_memory_of_many_small_blocks_serves_large_ones_later)
{
    static void *blocks[100000];
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        blocks[index] = take_on(4 * KIB, WEIR_DEVICE, NULL);
    for (size_t index = 0; index < COUNT_OF(blocks); index++)
        assert_ok(weir_free_async(blocks[index], NULL));
    take_on(400 * MIB, WEIR_DEVICE, NULL);
    cr_assert_leq(stat_of("device.peak_held_bytes"), 460 * MIB);
}

Test(arenas, emulated_devices_have_capacities_of_their_own)
{
    weir_arena *second;
    void *ptr;
    assert_ok(weir_init("emulate.devices=2,emulate.capacity=8MiB"));
    assert_ok(weir_arena_default(WEIR_DEVICE, 1, &second));
    take(8 * MIB, WEIR_DEVICE);
    cr_assert_eq(info_of(take_from(second, 8 * MIB)).device, 1);
    assert_fails(weir_arena_malloc(second, &ptr, 1, 0), WEIR_ERR_NO_MEMORY, "on device 1");
    assert_stat("device.1.held_bytes", 8 * MIB);
}

/* Each miss hands the other streams' idle slots to the clean cache, where they must be found again. */
Test(arenas, streams_that_take_turns_do_not_make_slabs_without_end)
{
    uint64_t seed = 4;
    void *streams[4];
    void *blocks[2000] = {NULL};
    for (size_t index = 0; index < COUNT_OF(streams); index++)
        assert_ok(weir_stream_create(WEIR_STREAM_NONBLOCKING, 0, &streams[index]));
    for (unsigned step = 0; step < 40000; step++) {
        size_t slot = random_below(&seed, COUNT_OF(blocks));
        assert_ok(weir_free_async(blocks[slot], streams[slot % COUNT_OF(streams)]));
        blocks[slot] = take_on(random_size(&seed, 8, 22), WEIR_DEVICE, streams[slot % COUNT_OF(streams)]);
    }
    cr_assert_lt(stat_of("device.peak_held_bytes"), 2 * stat_of("device.live_bytes"));
}
