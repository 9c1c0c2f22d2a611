/* Owners in the library's messages, in PyTorch's snapshots and in the report. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/analysis.h"
#include "cli/trace/builder.h"
#include "cli/trace/sites.h"
#include "test/support/checks.h"

static void expect_shortage(size_t bytes, const char *words)
{
    void *ptr;
    assert_fails(weir_malloc(&ptr, bytes, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, words);
}

/* Each block of 3 MiB would take 4 from cudaMalloc, which only a visit to the blocks can tell. */
Test(owners, the_message_says_whether_the_driver_alone_would_have_had_room)
{
    assert_ok(weir_init("emulate.capacity=64MiB,device.limit=40MiB"));
    for (size_t index = 0; index < 8; index++)
        take(3 * MIB, WEIR_DEVICE);
    expect_shortage(32 * MIB, "; it would have fitted with cudaMalloc; ");
    expect_shortage(32 * MIB + 1, "; it would not have fitted with cudaMalloc either; ");
    expect_shortage(41 * MIB, "would not have fitted");
    cr_expect_null(strchr(weir_last_error(), '\n'));
}

Test(owners, a_block_can_be_labelled_late_and_the_message_keeps_labels_as_text)
{
    char conf[600];
    trace got;
    snprintf(conf, sizeof conf, "emulate.capacity=64MiB,trace=%s/late.weir", getenv("TEST_TMPDIR"));
    assert_ok(weir_init(conf));
    assert_fails(weir_label_block(conf, "x"), WEIR_ERR_NOT_OWNED, "no live block");
    assert_ok(weir_label_push("solve"));
    char *block = take(4 * MIB, WEIR_DEVICE);
    take(MIB, WEIR_DEVICE);
    assert_ok(weir_resize(block, 2 * MIB));
    assert_fails(weir_label_block(block, ""), WEIR_ERR_INVALID, "empty");
    assert_ok(weir_label_block(block + 128, "\033[31mx"));
    expect_shortage(GIB, "owners of device memory:\n        2 MiB in 1 block: solve/\\x1b[31mx\n"
                         "        1 MiB in 1 block: solve");
    assert_ok(weir_free(block));
    expect_shortage(GIB, "owners of device memory:\n        1 MiB in 1 block: solve");
    assert_ok(weir_shutdown());
    cr_assert(trace_read(strchr(conf, '/'), &got));
    for (size_t index = 0; index < got.call_count; index++) {
        const trace_call *call = &got.calls[index];
        if (call->action < TRACE_SYNCHRONIZE)
            cr_expect_str_eq(got.labels[call->label],
                             call->slot == 0 && call->action != TRACE_FAILURE ? "solve/ [31mx" : "solve");
    }
    trace_release(&got);
}

Test(owners, a_snapshot_brings_its_stacks)
{
    trace got;
    char all[1000] = "";
    stack_store stacks = stack_store_open();
    cr_assert(trace_read_with_stacks("test/readers/snapshot.json", &stacks, &got));
    for (size_t index = 0; index < got.call_count; index++) {
        uint32_t stack = got.calls[index].action == TRACE_ALLOCATE ? trace_stack_of(&got, index) : 0;
        if (stack)
            snprintf(all + strlen(all), sizeof all - strlen(all), "%u: %.99s; ", stacks.nodes[stack].depth,
                     stack_describe_owner(&stacks, stack, true).text);
    }
    cr_expect_str_eq(all, "1: forward (model.py:12); 3: forward (model.py:12) < <module> (train.py:3); "
                          "1: MmBackward0::apply; ");
    trace_release(&got);
    stack_store_close(&stacks);
}

static void add(trace_builder *builder, trace_action action, uint64_t address, uint64_t bytes, const char *owner)
{
    uint16_t arena = trace_builder_arena(builder, WEIR_DEVICE, 0, "");
    uint32_t stack = stack_from_owner(builder->made.stacks, owner);
    trace_builder_add(
        builder, &(trace_event){.action = action, .address = address, .bytes = bytes, .arena = arena, .stack = stack});
}

static json_t *first_arena(trace_builder *builder, size_t at, json_t *report)
{
    trace made = trace_builder_finish(builder);
    assert_ok(analyse(&made, "", at, report));
    trace_release(&made);
    return json_array_get(json_object_get(report, "arenas"), 0);
}

static void expect_json(const json_t *value, const char *expected)
{
    char *text = json_dumps(value, JSON_COMPACT);
    cr_expect(strcmp(text, expected) == 0, "got %s", text);
    free(text);
}

Test(owners, a_small_block_is_blamed_for_the_large_segment_that_it_keeps)
{
    json_t *report = json_object();
    stack_store stacks = stack_store_open();
    trace_builder builder = {.made.stacks = &stacks};
    add(&builder, TRACE_ALLOCATE, 1, 100 * MIB, "setup");
    add(&builder, TRACE_ALLOCATE, 2, 50 * MIB, "matrix");
    add(&builder, TRACE_FREE, 1, 0, "");
    add(&builder, TRACE_ALLOCATE, 3, 4 * MIB, "weights");
    json_t *end = json_object_get(json_object_get(first_arena(&builder, 0, report), "moments"), "end");
    expect_json(json_object_get(end, "keepers"),
                "[{\"label\":null,\"owner\":\"weights\",\"live_bytes\":4194304,\"live_blocks\":1,"
                "\"idle_bytes\":100663296}]");
    json_decref(report);
    stack_store_close(&stacks);
}

/* Far more sites and calls than the page has room for. */
Test(owners, a_flame_graph_is_bounded_and_still_adds_up_at_the_peak_and_where_asked)
{
    enum {
        SITES = 6000,
        ASKED = 12345
    };
    json_t *report = json_object();
    stack_store stacks = stack_store_open();
    trace_builder builder = {.made.stacks = &stacks};
    for (uint64_t call = 0; call < 14 * (uint64_t)SITES; call++) {
        char owner[64];
        snprintf(owner, sizeof owner, "f (a.c:%u) < main", (unsigned)(call % SITES + 1));
        add(&builder, call / SITES % 2 ? TRACE_FREE : TRACE_ALLOCATE, call % SITES + 1, 1000 + call / SITES, owner);
    }
    json_t *flame = json_object_get(first_arena(&builder, ASKED, report), "flame");
    json_t *moments = json_object_get(flame, "moments");
    static json_int_t live[SITES];
    json_int_t sum = 0, most = 0, asked = 0;
    for (size_t index = 0; index < json_array_size(moments); index++) {
        json_t *moment = json_array_get(moments, index);
        for (size_t at = 2; at < json_array_size(moment); at += 2) {
            json_int_t *known = &live[json_integer_value(json_array_get(moment, at))];
            sum += json_integer_value(json_array_get(moment, at + 1)) - *known;
            *known = json_integer_value(json_array_get(moment, at + 1));
        }
        most = sum > most ? sum : most;
        asked = json_integer_value(json_array_get(moment, 0)) == ASKED ? sum : asked;
    }
    cr_expect(sum == 0 && most == (json_int_t)SITES * 1012 && asked == (json_int_t)(ASKED - 2 * SITES) * 1002);
    cr_expect(json_dumpb(flame, NULL, 0, JSON_COMPACT) < 1000000 && json_array_size(moments) > 20);
    json_decref(report);
    stack_store_close(&stacks);
}
