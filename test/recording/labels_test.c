/* Labels, and the live bytes that are counted under each. */
#include <stdio.h>
#include <string.h>

#include "lib/trace/label.h"
#include "test/support/checks.h"

static void assert_label(const char *expected)
{
    cr_assert_str_eq(weir_label_current() ? weir_label_text(weir_label_current()) : "", expected);
}

static void assert_live(uint32_t label, weir_kind kind, size_t bytes, uint64_t blocks)
{
    cr_assert_eq(weir_label_live(label, kind).bytes, bytes);
    cr_assert_eq(weir_label_live(label, kind).blocks, blocks);
}

static void *take_unlabelled(void *unused)
{
    (void)unused;
    assert_fails(weir_label_pop(), WEIR_ERR_STATE, "no label");
    return take(100, WEIR_DEVICE);
}

Test(labels, they_nest_within_one_thread)
{
    char name[] = "solve";
    assert_fails(weir_label_push(""), WEIR_ERR_INVALID, "empty");
    assert_ok(weir_label_push(name));
    name[0] = 'x';
    for (int turn = 0; turn < 2; turn++) {
        assert_ok(weir_label_push("smooth"));
        assert_label("solve/smooth");
        assert_ok(weir_label_pop());
    }
    run_in_thread(take_unlabelled, NULL);
    assert_live(weir_label_current(), WEIR_DEVICE, 0, 0);
    assert_ok(weir_label_pop());
    assert_fails(weir_label_pop(), WEIR_ERR_STATE, "no label");
    cr_assert_eq(weir_label_count(), 2);
}

Test(labels, a_block_keeps_its_label_to_the_end_however_it_ends)
{
    assert_ok(weir_label_push("mesh"));
    uint32_t mesh = weir_label_current();
    void *small = take_on(100, WEIR_DEVICE, NULL);
    void *large = take(4 * MIB, WEIR_DEVICE);
    take(7, WEIR_PINNED);
    take(9, WEIR_HOST);
    weir_buffer *buffer = new_buffer(1000, 0);
    visit(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL);
    assert_ok(weir_label_pop());
    assert_live(mesh, WEIR_DEVICE, 4 * MIB + 1100, 3);

    assert_ok(weir_resize(large, MIB));
    assert_ok(weir_free_async(small, NULL));
    assert_ok(weir_buffer_destroy(buffer));
    cr_assert_eq(take_on(100, WEIR_DEVICE, NULL), small);
    assert_ok(weir_free(small));
    assert_live(mesh, WEIR_DEVICE, MIB, 1);
    assert_ok(weir_device_forget(0));
    assert_live(mesh, WEIR_DEVICE, 0, 0);
    assert_live(mesh, WEIR_PINNED, 0, 0);
    assert_live(mesh, WEIR_HOST, 9, 1);
    assert_ok(weir_shutdown());
    assert_live(mesh, WEIR_HOST, 0, 0);
}

Test(labels, past_their_bounds_pushes_and_pops_still_pair_up)
{
    char name[400] = "";
    memset(name, 'n', sizeof name - 1);
    assert_ok(weir_label_push("top"));
    for (int depth = 0; depth < 3; depth++)
        assert_ok(weir_label_push(name));
    cr_assert_eq(strlen(weir_label_text(weir_label_current())), 255);
    for (int depth = 0; depth < 3; depth++)
        assert_ok(weir_label_pop());
    assert_label("top");

    for (unsigned step = 0; step < 66000; step++) {
        snprintf(name, sizeof name, "step %u", step);
        assert_ok(weir_label_push(name));
        if (step == 65532 || step == 65533)
            assert_label(step == 65532 ? "top/step 65532" : "top");
        assert_ok(weir_label_pop());
    }
    assert_label("top");
}
