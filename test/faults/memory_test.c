/* Faults in blocks, arenas, options and the start and end of weir. Limits are tight, so that blocks are reused. */
#include <string.h>

#include "test/faults/program.h"
#include "weir/stats.h"

static void pass_blocks_between_streams(void)
{
    allocate(&blocks[0], 4 * MIB, WEIR_DEVICE, registered);
    allocate(&blocks[1], 4 * MIB, WEIR_DEVICE, unregistered);
    use_on(&blocks[0], unregistered);
    release(&blocks[0], registered);
    release(&blocks[1], unregistered);
    allocate(&blocks[2], 4 * MIB, WEIR_DEVICE, NULL);
    allocate(&blocks[3], 4 * MIB, WEIR_DEVICE, WEIR_STREAM_PER_THREAD);
    release(&blocks[2], no_stream);
    release(&blocks[3], registered);
    allocate(&blocks[4], 8 * MIB, WEIR_DEVICE, unregistered);
}

Test(faults, blocks_pass_between_streams)
{
    play_with_each_fault((episode){.conf = "device.limit=8MiB", .play = pass_blocks_between_streams});
}

static void split_and_merge(void)
{
    allocate(&blocks[0], 4 * MIB, WEIR_DEVICE, registered);
    resize(&blocks[0], 2 * MIB, registered);
    resize(&blocks[0], 3 * MIB, registered);
    use_on(&blocks[0], NULL);
    resize(&blocks[0], MIB, unregistered);
    allocate(&blocks[1], 512, WEIR_DEVICE, registered);
    allocate(&blocks[2], 20 * KIB, WEIR_DEVICE, no_stream);
    resize(&blocks[0], 64 * KIB, no_stream);
    release(&blocks[1], unregistered);
    release_when_idle(&blocks[2]);
    allocate(&blocks[3], 3 * MIB, WEIR_DEVICE, unregistered);
}

Test(faults, blocks_are_resized_split_and_merged)
{
    play_with_each_fault((episode){.conf = "device.limit=4MiB,device.initial=4MiB", .play = split_and_merge});
}

/* The last request fits only once the pages on both sides of the live block have moved. */
static void move_pages(void)
{
    for (size_t index = 0; index < 3; index++)
        allocate(&blocks[index], 2 * MIB, WEIR_DEVICE, registered);
    release(&blocks[0], registered);
    release(&blocks[2], registered);
    allocate(&blocks[3], 6 * MIB, WEIR_DEVICE, registered);
    release(&blocks[1], no_stream);
    TRY(weir_trim());
    assert_that(fault_has_struck() || stat_of("device.moved_bytes") > 0);
}

Test(faults, pages_are_mapped_moved_and_given_back)
{
    play_with_each_fault((episode){.conf = "device.limit=8MiB", .play = move_pages, .maps_pages = true});
}

static void reuse_host_memory(void)
{
    for (weir_kind kind = WEIR_MANAGED; kind <= WEIR_PINNED; kind++) {
        allocate(&blocks[kind], 2 * MIB, kind, registered);
        release(&blocks[kind], kind == WEIR_PINNED ? no_stream : unregistered);
        allocate(&blocks[2 + kind], 300, kind, registered);
    }
    allocate(&blocks[0], MIB, WEIR_HOST, no_stream);
    release(&blocks[0], no_stream);
}

Test(faults, the_host_touches_managed_pinned_and_pageable_blocks)
{
    play_with_each_fault((episode){
        .conf = "pinned.limit=2MiB,managed.limit=2MiB,managed.advice=read_mostly,managed.prefetch=on,"
                "host_allocator=system",
        .pins_huge_pages = true,
        .play = reuse_host_memory,
    });
}

static weir_arena *arena;

static void destroy_arena(void)
{
    if (arena && !blocks[0].ptr && TRY(weir_arena_destroy(arena)))
        arena = NULL;
}

static void use_named_arena(void)
{
    if (!TRY(weir_arena_create("homed", WEIR_DEVICE, 0, "limit=50%,peer_access=on,headroom=1MiB",
                               WEIR_ARENA_HOME_STREAM, unregistered, &arena)))
        return;
    allocate_in(arena, &blocks[0], 3 * MIB, WEIR_DEVICE, no_stream);
    release(&blocks[0], no_stream);
    TRY(weir_arena_trim(arena, 0, NULL));
    allocate_in(arena, &blocks[0], 100, WEIR_DEVICE, registered);
    release(&blocks[0], unregistered);
    destroy_arena();
}

static void tidy_arena(void)
{
    destroy_arena();
    assert_fails(weir_arena_find("homed", &arena), WEIR_ERR_INVALID, "no arena");
    assert_fails(weir_stream_unregister(unregistered), WEIR_ERR_INVALID, "not registered");
}

Test(faults, a_named_arena_comes_and_goes)
{
    play_with_each_fault((episode){.conf = "", .play = use_named_arena, .tidy = tidy_arena});
}

/* An option that cannot be set keeps its value. */
static void set_option(const char *name, const char *value)
{
    char before[64];
    char after[64];
    assert_ok(weir_option_get(name, before, sizeof before));
    bool is_set = TRY(weir_option_set(name, value));
    assert_ok(weir_option_get(name, after, sizeof after));
    assert_that(strcmp(after, is_set ? value : before) == 0);
}

static void trim_by_options(void)
{
    allocate(&blocks[0], 4 * MIB, WEIR_DEVICE, registered);
    allocate(&blocks[1], 4 * MIB, WEIR_DEVICE, unregistered);
    release(&blocks[0], registered);
    set_option("device.limit", "4MiB");
    set_option("device.limit", "25%");
    set_option("device.cache_limit", "0");
    release(&blocks[1], unregistered);
    allocate(&blocks[2], MIB, WEIR_PINNED, registered);
    release(&blocks[2], registered);
    TRY(weir_trim());
    set_option("managed.release_after", "1h");
}

static void restore_options(void)
{
    set_option("device.limit", "unlimited");
    set_option("device.cache_limit", "unlimited");
}

Test(faults, options_change_and_memory_goes_back)
{
    play_with_each_fault((episode){.conf = "pinned.pooling=off", .play = trim_by_options, .tidy = restore_options});
}

static void poll_and_grow(void)
{
    allocate(&blocks[0], 4 * MIB, WEIR_DEVICE, registered);
    use_on(&blocks[0], NULL);
    release(&blocks[0], registered);
    allocate(&blocks[1], 4 * MIB, WEIR_DEVICE, unregistered);
    gpu_synchronize();
    allocate(&blocks[2], 4 * MIB, WEIR_DEVICE, unregistered);
}

Test(faults, nothing_may_wait)
{
    play_with_each_fault((episode){.conf = "nonblocking=true,device.limit=8MiB", .play = poll_and_grow});
}

static void check_text(const char *text, size_t bytes, void *context)
{
    (void)context;
    assert_that(bytes > 0 && strlen(text) == bytes && text[bytes - 1] == '\n');
}

static void label_and_print(void)
{
    assert_that(TRY(weir_label_push("solve")) && TRY(weir_label_push("smooth")));
    allocate(&blocks[0], MIB, WEIR_DEVICE, unregistered);
    assert_that(TRY(weir_label_pop()));
    allocate(&blocks[1], 512, WEIR_DEVICE, unregistered);
    assert_that(TRY(weir_label_pop()));
    release(&blocks[0], unregistered);
    TRY(weir_stats_print(0, check_text, NULL));
    TRY(weir_stats_print(WEIR_STATS_JSON, check_text, NULL));
}

static void expect_no_label(const char *text, size_t bytes, void *context)
{
    (void)bytes, (void)context;
    assert_that(!strstr(text, "solve"));
}

static void expect_no_leaks(void)
{
    assert_ok(weir_stats_print(WEIR_STATS_JSON, expect_no_label, NULL));
}

Test(faults, labels_are_counted_and_printed)
{
    play_with_each_fault(
        (episode){.conf = "", .play = label_and_print, .tidy = expect_no_leaks, .needs_new_process = true});
}

static void stop_and_start(void)
{
    void *stream;
    weir_event *event;
    allocate(&blocks[0], 4 * MIB, WEIR_DEVICE, unregistered);
    allocate(&blocks[1], 512, WEIR_PINNED, registered);
    release(&blocks[0], unregistered);
    TRY(weir_stream_create(WEIR_STREAM_NONBLOCKING, 0, &stream));
    TRY(weir_event_create(0, &event));
    restart();
}

Test(faults, weir_stops_with_everything_live_and_starts_again)
{
    play_with_each_fault(
        (episode){.conf = "init=eager,device.limit=50%", .play = stop_and_start, .pins_huge_pages = true});
}

Test(faults, weir_stops_with_pages_mapped)
{
    play_with_each_fault((episode){.conf = "", .play = stop_and_start, .maps_pages = true});
}

static void reuse_guarded_blocks(void)
{
    allocate(&blocks[0], 1000, WEIR_DEVICE, registered);
    allocate(&blocks[1], 1024, WEIR_PINNED, unregistered);
    release(&blocks[0], unregistered);
    release(&blocks[1], no_stream);
    TRY(weir_trim());
    allocate(&blocks[2], 1000, WEIR_DEVICE, NULL);
}

/* The program makes no mistake, so a fault must not be taken for one. */
Test(faults, the_debugging_checks_are_on)
{
    play_with_each_fault((episode){.conf = "debug=on,debug.abort=on", .play = reuse_guarded_blocks});
}
