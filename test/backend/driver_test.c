/* Pointer queries and new threads. */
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
