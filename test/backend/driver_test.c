/* Pointer queries, new threads and resets. */
#include "test/support/gpu.h"

typedef struct {
    const char *address;
    weir_pointer_attributes answer;
} query;

static void *ask(void *argument)
{
    query *question = argument;
    question->answer = info_of(question->address);
    return NULL;
}

Test(queries, s33_a_thread_with_no_context_gets_right_answers)
{
    gpu_start(NULL);
    const size_t bytes = 3 * MIB;
    const size_t offsets[] = {0, bytes / 2, bytes - 1};
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        char *blocks[] = {take(bytes, kind), gpu_take_foreign(bytes, kind)};
        for (size_t index = 0; index < 2 * COUNT_OF(offsets); index++) {
            query question = {.address = blocks[index % 2] + offsets[index / 2]};
            run_in_thread(ask, &question);
            cr_assert_eq(question.answer.kind, kind);
            cr_assert_eq(question.answer.device, 0);
            cr_assert_eq(question.answer.memtype, kind == WEIR_PINNED ? WEIR_MEMTYPE_HOST : gpu_memtype());
            cr_assert_eq(question.answer.owner != NULL, index % 2 == 0);
            if (!question.answer.owner && gpu_lack_of(GPU_RANGES))
                continue;
            cr_assert_eq(question.answer.base, blocks[index % 2]);
            cr_assert_eq(question.answer.offset, offsets[index / 2]);
        }
    }
    gpu_finish();
}

Test(queries, s19_base_and_offset_agree_with_the_driver)
{
    gpu_start("device.initial=8MiB");
    gpu_require(GPU_RANGES);
    for (size_t index = 0; index < 4; index++) {
        char *block = take(MIB, WEIR_DEVICE);
        cr_assert_eq(info_of(block).base, gpu_base_of(block));
        cr_assert_eq(info_of(block).offset, index * MIB);
        cr_assert_eq(info_of(block).base_bytes, 8 * MIB);
    }
    gpu_finish();
}

Test(queries, answers_about_foreign_memory_are_not_cached)
{
    gpu_start(NULL);
    char *foreign = gpu_take_foreign(4 * MIB, WEIR_DEVICE);
    cr_assert_eq(info_of(foreign).kind, WEIR_DEVICE);
    assert_fails(weir_free(foreign), WEIR_ERR_NOT_OWNED, "not in weir's memory");
    gpu_free_foreign(foreign);
    cr_assert_eq(info_of(foreign).kind, WEIR_HOST);
    gpu_finish();
}

Test(queries, s31_pageable_memory_is_host_memory)
{
    gpu_start(NULL);
    query_host_memory();
    fail_and_recover();
    gpu_finish();
}

static void *use_every_kind(void *stream)
{
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        assert_ok(weir_free(take(MIB, kind)));
        assert_ok(weir_free_async(take_on(3 * MIB, kind, stream), stream));
    }
    assert_ok(weir_trim());
    return NULL;
}

Test(driver, a_thread_with_no_context_can_allocate)
{
    gpu_start(NULL);
    void *streams[] = {NULL, gpu_thread_stream(), gpu_stream(), gpu_registered_stream()};
    for (size_t index = 0; index < COUNT_OF(streams); index++)
        run_in_thread(use_every_kind, streams[index]);
    assert_stat("device.held_bytes", 0);
    gpu_finish();
}

Test(driver, s22_nothing_from_before_a_reset_is_used_after_it)
{
    void *ptr;
    weir_arena *homed;
    gpu_start(NULL);
    gpu_require(GPU_RESET);
    void *old = gpu_registered_stream();
    void *unregistered = gpu_stream();
    assert_ok(weir_arena_create("homed", WEIR_DEVICE, 0, NULL, WEIR_ARENA_HOME_STREAM, old, &homed));
    void *live = take_on(512, WEIR_DEVICE, old);
    assert_ok(weir_record_use(live, unregistered));
    assert_ok(weir_free_async(take_on(MIB, WEIR_DEVICE, old), old));
    assert_ok(weir_free_async(take_on(MIB, WEIR_PINNED, unregistered), unregistered));
    gpu_reset_device();

    void *stream = gpu_stream();
    if (!gpu_lack_of(GPU_VISIBLE_RESET)) {
        assert_fails(weir_malloc(&ptr, 64 * MIB, WEIR_DEVICE), WEIR_ERR_STATE, "weir_device_forget(0)");
        assert_fails(weir_trim(), WEIR_ERR_STATE, "was reset");
    }
    assert_ok(weir_device_forget(0));
    assert_stat("device.held_bytes", 0);
    assert_stat("pinned.held_bytes", 0);
    assert_stat("device.live_blocks", 0);
    assert_fails(weir_free(live), WEIR_ERR_NOT_OWNED, "");
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        void *block = take_on(MIB, kind, stream);
        gpu_fill(stream, block, MIB, 7);
        gpu_expect(stream, block, MIB, 7);
        assert_ok(weir_free_async(block, stream));
    }
    assert_ok(weir_arena_malloc(homed, &ptr, MIB, 0));
    assert_ok(weir_arena_free(homed, ptr));
    assert_ok(weir_arena_destroy(homed));
    gpu_finish();
}

Test(driver, a_shutdown_after_an_unreported_reset_frees_nothing_stale)
{
    gpu_start(NULL);
    gpu_require(GPU_VISIBLE_RESET);
    void *stream = gpu_stream();
    assert_ok(weir_free_async(take_on(4 * MIB, WEIR_DEVICE, stream), stream));
    gpu_reset_device();
    char *foreign = gpu_take_foreign(4 * MIB, WEIR_DEVICE);
    assert_ok(weir_shutdown());
    gpu_fill(NULL, foreign, 4 * MIB, 1);
    gpu_expect(NULL, foreign, 4 * MIB, 1);
    gpu_finish();
}
