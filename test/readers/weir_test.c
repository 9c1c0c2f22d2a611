#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/trace/stacks.h"
#include "test/readers/reading.h"
#include "weir/trace.h"

#define START WEIR_TRACE_MAGIC "\1"
#define SAMPLE "test/readers/version1.weir"

static const char sample_calls[] =
    "allocate #0 1000 device0 s1:0; allocate #1 300000 device1/mesh '=SUM(\"h\xC3\xA9\")' a12 s7f00aa:1 @5; "
    "resize #0 2000 @5; use #1 300000 s2:1 t1 @5; wait s7f00aa:1 s1:0 t1 @5; free #1 300000 s7f00aa:1 t1 @5; "
    "synchronize 0 s7f00aa:1 t1 @5; synchronize 1 t1 @70000; allocate failure 1099511627776 device1/mesh t1 @70000; "
    "trim 4096 device1/mesh t1 @70000; allocate #1 64 pinned0 @70000; free idle #1 64 @70000; "
    "allocate #1 16 host @70000; free #1 16 @70000; free idle #0 2000 @70000; restart 0 @70000; "
    "allocate #0 500 device0 @70000; set 0 'device.cache_limit=0' @70000; "
    "create 0 device1/mesh 'initial=2MiB,limit=8MiB' @70000; destroy 0 device1/mesh @70000; forget 1 @70000; ";

static size_t load_sample(unsigned char bytes[], size_t room)
{
    FILE *file = fopen(SAMPLE, "rbe");
    cr_assert_not_null(file);
    size_t count = fread(bytes, 1, room, file);
    fclose(file);
    return count;
}

/* The sample has every record of version 1, and must never change. */
Test(weir, reads_version_1)
{
    reading result = read_file(SAMPLE);
    cr_expect_str_eq(result.messages, "");
    cr_expect_str_eq(result.calls, sample_calls);
    cr_expect_str_eq(result.facts, "weir device1=8589934592 device.0.limit=1GiB,nonblocking=true peaks 16 302000 0 64");
}

/* It has each record that version 2 adds, and two tracks. It must never change either. */
Test(weir, reads_version_2)
{
    trace got;
    stack_store stacks = stack_store_open();
    cr_expect_str_eq(
        read_file("test/readers/version2.weir").calls,
        "allocate #0 1000 device0; allocate #1 2000 device0 'view' t1 @2; free #0 1000 t1 @2; free #1 2000 @3; ");
    cr_assert(trace_read_with_stacks("test/readers/version2.weir", &stacks, &got));
    cr_expect(got.rank_plus_one == 4 && !strcmp(got.host, "node7") && !strcmp(got.device_buses[0], "0000:3B:00.0"));
    cr_expect(
        !strcmp(stack_describe_owner(&stacks, trace_stack_of(&got, 0), true).text, "solver+0x1234 < (generated code)"));
    cr_expect(!strcmp(stack_describe_owner(&stacks, trace_stack_of(&got, 1), true).text, "main (main.c:12)"));
    trace_release(&got);
    stack_store_close(&stacks);
}

/* Returns how much of the sample's description it gave. */
static size_t read_cut(const unsigned char bytes[], size_t count)
{
    reading result = read_bytes(bytes, count);
    size_t length = strlen(result.calls);
    if (!result.read || !result.cut_off || !strstr(result.messages, "cut off") ||
        strncmp(result.calls, sample_calls, length) != 0)
        cr_assert_fail("%zu bytes gave\n%s\n%s", count, result.calls, result.messages);
    return length;
}

Test(weir, reads_up_to_a_cut_at_any_byte)
{
    unsigned char bytes[512];
    size_t count = load_sample(bytes, sizeof bytes);
    size_t before = 0;
    for (size_t cut = sizeof START - 1; cut < count; cut++) {
        size_t length = read_cut(bytes, cut);
        if (length < before)
            cr_assert_fail("%zu bytes gave fewer calls than %zu", cut, cut - 1);
        before = length;
    }
    cr_expect_eq(before, sizeof sample_calls - 1);
}

Test(weir, reads_up_to_padding_at_any_byte)
{
    unsigned char bytes[512] = {0};
    size_t count = load_sample(bytes, sizeof bytes);
    bytes[--count] = 0;
    cr_expect_eq(read_cut(bytes, sizeof bytes), sizeof sample_calls - 1);
    for (; count >= sizeof START - 1; count--) {
        /* Without its alignment, the one aligned allocation would read as a plain one. */
        bool skips = bytes[count] == 12 && bytes[count - 1] == 300000 >> 14;
        bytes[count] = 0;
        if (!skips)
            read_cut(bytes, sizeof bytes);
    }
}

Test(weir, reads_a_cut_gzip_file)
{
    unsigned char bytes[512];
    unsigned char packed[512];
    size_t count = gzip_bytes(bytes, load_sample(bytes, sizeof bytes), packed, sizeof packed);
    expect_calls(packed, count, sample_calls, NULL);
    cr_expect_eq(read_cut(packed, count - 1), sizeof sample_calls - 1);
    for (size_t cut = count / 2; cut < count; cut++)
        read_cut(packed, cut);
}

/* Track 1 frees the block of track 0, at a time that the first round cannot vouch for. */
Test(weir, merges_tracks_by_their_clocks)
{
    static const char rounds[] = WEIR_TRACE_MAGIC "\2"
                                                  "\7\1\2\6\6"
                                                  "\xD\1\x10\x20\x8\x8"
                                                  "\xD\3\x8\1\x12\x20"
                                                  "\7\4\1\5"
                                                  "\xD\1\x14\0\x9"
                                                  "\1";
    expect_calls(LITERAL(rounds), "allocate #0 8 host; resize #0 9; free #0 9 t1; ", NULL);
    expect_calls(rounds, sizeof rounds - 4, "allocate #0 8 host; ", "cut off");
}

Test(weir, mends_calls_that_do_not_pair)
{
    expect_calls(LITERAL(START "\x12\7\x15\7\x10\5\x8\0\1"), "allocate #0 8 host; ", "skipped 2 frees or other calls");
    expect_calls(LITERAL(START "\x10\5\x8\0\x10\5\x9\0\1"), "allocate #0 8 host; free #0 8; allocate #0 9 host; ",
                 "added 1 frees");
}

Test(weir, names_what_is_wrong)
{
    expect_refusal(LITERAL(WEIR_TRACE_MAGIC "\3\1"), "version 3 and this weir reads up to 2; upgrade weir");
    expect_refusal(LITERAL(WEIR_TRACE_MAGIC), "ends within its header");
    expect_refusal(LITERAL("\x89weir\n\n\1\1\1"), "text mode");
    expect_refusal(LITERAL(START "\x7F"), "byte 10: there is no record of type 127");
    expect_refusal(LITERAL(START "\xF"), "no record of type 15");
    expect_refusal(LITERAL(WEIR_TRACE_MAGIC "\2\7\1\1\1\1\1"), "type 1 is out of place");
    expect_refusal(LITERAL(WEIR_TRACE_MAGIC "\2\7\1\1\1\x7F\1"), "no record of type 127");
    expect_refusal(LITERAL(WEIR_TRACE_MAGIC "\2\7\1\xFF\2"), "a list has more than 256");
    expect_refusal(LITERAL(START "\x8\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\2"), "more than 64 bits");
    expect_refusal(LITERAL(START "\4\1\x80\x20"), "longer than 4095");
    expect_refusal(LITERAL(START "\xB\3\1"), "label 3 has no name");
    expect_refusal(LITERAL(START "\xE\3\1"), "stack 3 has no name");
    expect_refusal(LITERAL(START "\x23\1\2\5\7\1"), "module 5 has no name");
    expect_refusal(LITERAL(START "\x24\1\1\1f\1g\1\1\1"), "stack 1 has no name");
    expect_refusal(LITERAL(START "\xC\4\1\0\1"), "no kind 4");
    expect_refusal(LITERAL(START "\3\x41\1\1"), "over 63");
    expect_refusal(LITERAL(START "\x10\5\x8\x1F\1"), "alignment is over 1 GiB");
    expect_refusal(LITERAL(START "\2\1a\3b,c\1"), "an option holds a comma");
    expect_refusal(LITERAL(START "\x1B\1"), "a default arena is created or destroyed");
    expect_refusal(LITERAL(START "\xC\1\1\1a\x10\5\x8\0\x1B\1"), "an arena with live blocks");
    expect_refusal(LITERAL(START "\1" START "\1"), "two files joined");
}
