#include <criterion/criterion.h>
#include <string.h>

#include "test/readers/reading.h"

/* snapshot.json is written in PyTorch's form. The pickles are Python's of the same data, with shared frames. */
Test(pytorch, reads_each_form_of_a_snapshot)
{
    static const char *const paths[] = {"test/readers/snapshot.json", "test/readers/snapshot2.pickle",
                                        "test/readers/snapshot4.pickle"};
    for (size_t index = 0; index < sizeof paths / sizeof *paths; index++) {
        reading result = read_file(paths[index]);
        cr_expect_not_null(strstr(result.messages, "the history lacks its start"), "%s", result.messages);
        cr_expect_str_eq(result.calls,
                         "allocate #0 300 device0 '(before the history)' s1:0; "
                         "allocate #1 500 device0 'forward (model.py:12)' s1:0; "
                         "allocate #2 1000 device0 'forward (model.py:12)' s1:0; "
                         "allocate #3 70000 device1 'MmBackward0::apply (??:0)' s55aa00:1 @1; "
                         "allocate #4 2000 device0 'cache' s1:0 @3; free #2 1000 s1:0 @4; free #0 300 s1:0 @5; "
                         "allocate failure 1099511627776 device1 s1:1 @6; free #3 70000 s55aa00:1 @7; ");
    }
}

Test(pytorch, reads_the_blocks_of_a_snapshot_without_history)
{
    expect_calls(
        LITERAL("{\"segments\": [{\"address\": 512, \"blocks\": [{\"size\": 512, \"state\": \"active_allocated\"},"
                "{\"size\": 1024, \"state\": \"active_allocated\"}]}], \"device_traces\": [[]]}"),
        "allocate #0 512 device0 '(before the history)' s1:0; "
        "allocate #1 1024 device0 '(before the history)' s1:0; ",
        "no history");
}

/* [{"address": 512, "blocks": [{"size": 512, "state": "active"}]}] */
Test(pytorch, reads_a_bare_list_of_segments)
{
    expect_calls(LITERAL("\x80\4]}(\x8C\7"
                         "addressM\0\2\x8C\6"
                         "blocks]}(\x8C\4sizeM\0\2\x8C\5state\x8C\6"
                         "activeuaua."),
                 "allocate #0 512 device0 '(before the history)' s1:0; ", "no history");
    expect_calls(LITERAL("[\n {\"address\": 512, \"blocks\": [{\"size\": 512, \"state\": \"active\"}]}]"),
                 "allocate #0 512 device0 '(before the history)' s1:0; ", "no history");
    expect_refusal(LITERAL("[{\"name\": \"allocate\"}]"), "no list named segments");
}

#define BLOCK(of_segment, of_block) "[{\"address\": 1, " of_segment " \"blocks\": [{\"size\": 512" of_block "}]}]"
#define ACTIVE ", \"state\": \"active\""

Test(pytorch, does_not_take_a_field_of_another_type_for_an_absent_one)
{
    expect_refusal(LITERAL(BLOCK("\"device\": \"1\",", ACTIVE)), "device is missing, or is not a whole number");
    expect_refusal(LITERAL(BLOCK("\"device\": 1.0,", ACTIVE)), "device is missing, or is not a whole number");
    expect_refusal(LITERAL(BLOCK("", ACTIVE ", \"requested_size\": \"500\"")), "requested_size is missing, or is not");
    expect_refusal(LITERAL(BLOCK("", "")), "a block's state is missing");
    expect_refusal(LITERAL("\x80\4]}(\x8C\6"
                           "deviceG\x3F\xF0\0\0\0\0\0\0\x8C\6"
                           "blocks]ua."),
                   "device is missing, or is not a whole number");
    expect_calls(LITERAL(BLOCK("\"device\": null,", ACTIVE)), "allocate #0 512 device0 '(before the history)' s1:0; ",
                 "no history");
}

Test(pytorch, says_that_it_skips_an_unknown_action)
{
    expect_calls(LITERAL("{\"segments\": [], \"device_traces\": [[{\"action\": \"grow\"}]]}"), "", "such as 'grow'");
}

Test(pytorch, refuses_every_opcode_that_imports_or_calls)
{
    /* GLOBAL, STACK_GLOBAL, REDUCE, BUILD, INST, OBJ, NEWOBJ, NEWOBJ_EX, EXT1 to EXT4, PERSID and BINPERSID. */
    for (const char *opcode = "c\x93Rbio\x81\x92\x82\x83\x84PQ"; *opcode; opcode++)
        expect_refusal((char[]){'\x80', 4, ']', ']', *opcode, '.'}, 6, "weir never runs a pickle");
}

Test(pytorch, refuses_damaged_pickles)
{
    static const char *const damaged[] = {"\x80\4.",      "\x80\4]].",        "\x80\4]a.",  "\x80\4]e.",
                                          "\x80\4}(Nu.",  "\x80\4}Na.",       "\x80\4h\1.", "\x80\4\x94",
                                          "\x80\4N\x86.", "\x80\4]r\1\1\1\1."};
    for (size_t index = 0; index < sizeof damaged / sizeof *damaged; index++)
        expect_refusal(damaged[index], strlen(damaged[index]), "the pickle is damaged");
    expect_refusal(LITERAL("\x80\4X\xFF\xFF\xFF\xFFtext"), "ends early");
    expect_refusal(LITERAL("\x80\4]."), "no list named segments");
}

Test(pytorch, refuses_deep_and_shared_data)
{
    char text[5000] = "\x80\4";
    memset(text + 2, '(', 33);
    expect_refusal(text, 35, "nested more than 32 deep");
    memset(text + 2, ']', 40);
    memset(text + 42, 'a', 39);
    expect_refusal(text, 81, "nested more than 32 deep");
    memset(mempcpy(text, "{\"a\":", 5), '[', sizeof text - 5);
    expect_refusal(text, sizeof text, "depth");
    /* A dictionary whose list of segments holds the dictionary, twice. */
    expect_refusal(LITERAL("\x80\4}\x94(\x8C\7"
                           "addressK\1\x8C\6"
                           "blocks]\x8C\10segments](h\0h\0eu."),
                   "in two places");
}

Test(pytorch, names_a_missing_field)
{
    expect_refusal(
        LITERAL("{\"segments\": [], \"device_traces\": [[{\"action\": \"alloc\", \"addr\": 1, \"size\": 1e3}]]}"),
        "size is missing, or is not a whole number");
    expect_refusal(LITERAL("{\"segments\": [{\"device\": 64, \"address\": 1, \"blocks\": []}]}"), "not from 0 to 63");
    expect_refusal(LITERAL("{\"segments\":\n[,"), ":2: it starts as JSON");
}
