#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/trace/cells.h"
#include "cli/trace/source.h"
#include "test/readers/reading.h"

#define HEADER "Thread,Time,Action,Pointer,Size,Stream\n"
#define LOG                                                                                                            \
    HEADER "7,23:59:59.900000,allocate,0x10,1024,0\n8,23:59:59.900400,allocate,0x20,12000000,0x5a0\n"                  \
           "7,00:00:00.100000,free,0x10,1024,0\n"
#define CALLS "allocate #0 1024 device0 s1:0; allocate #1 12000000 device0 s5a0:0 t1; free #0 1024 s1:0 @200; "
#define ONE_CALL "allocate #0 8 device0 s1:0; "

Test(csv, reads_what_a_spreadsheet_makes_of_a_log)
{
    static const char *const forms[] = {
        LOG,
        "[rank 0]\n" LOG,
        "\xEF\xBB\xBFMy \"log\r\n\r\n\"size\";\"POINTER\";Action;Time;Note;stream;Thread;\r\n;;;;;;;\r\n"
        " 1.024 ;0x10;\" Allocate \" ;59:59,9;\"a;\"\"b\";0,0;7;\r\n12.000.000,00;20;allocate;59:59,9;;0x5A0;8;\r\n"
        "1.024;0x10;free;00:00,1;;0;7;",
        "Thread\tTime\tAction\tPointer\tSize\tStream\r1,234\t1:00:00\tallocate\t0x10\t1024.0\t\r# a \"note\r"
        "0x9\t1:00:00\tallocate\t0x20\t12\xC2\xA0"
        "000\xC2\xA0"
        "000\t0x5a0\rThread\tTime\tAction\tPointer\tSize\tStream\r1,234\t1:00:00.2\tfree\t0x10\t\t0x0\r",
    };
    for (size_t index = 0; index < sizeof forms / sizeof *forms; index++)
        expect_calls(forms[index], strlen(forms[index]), CALLS, NULL);
}

Test(csv, is_not_taken_for_another_format_by_a_label)
{
    expect_calls(LITERAL("Action,Pointer,Size,Label\nallocate,1,8,==== Operations: LOCATION1\n"),
                 "allocate #0 8 device0 '==== Operations: LOCATION1' s1:0; ", NULL);
}

Test(csv, reads_gzip_and_utf16)
{
    unsigned char bytes[2 * sizeof LOG];
    size_t count = gzip_bytes(LITERAL(LOG), bytes, sizeof bytes);
    expect_calls(bytes, count, CALLS, NULL);
    bytes[count - 5] ^= 1;
    expect_refusal(bytes, count, "gzip data is damaged");
    for (size_t big = 0; big < 2; big++) {
        for (size_t index = 0; index < sizeof LOG; index++) {
            bytes[2 * index + big] = index ? (unsigned char)LOG[index - 1] : 0xFF;
            bytes[2 * index + 1 - big] = index ? 0 : 0xFE;
        }
        expect_calls(bytes, sizeof bytes, CALLS, NULL);
    }
    expect_refusal(bytes + 2, sizeof bytes - 2, "UTF-16 with no byte-order mark");
}

Test(csv, reads_counts_or_says_why_not)
{
    static const char *const good[] = {"1234000", "1,234,000", "1'234'000", "1 234 000,00", "1234000.000", "1234000."};
    static const char *const bad[] = {"1.2E+07",  "1e6",       "1,23",  "1.5",      "512.000",
                                      "1,000",    "1,234.567", "-1",    "",         "0x10",
                                      "1234,567", "8 B",       "0.512", "1.234.00", "18446744073709551616"};
    uint64_t count;
    for (size_t index = 0; index < sizeof good / sizeof *good; index++)
        cr_expect(!cell_count(good[index], &(char){0}, &count) && count == 1234000, "%s", good[index]);
    for (size_t index = 0; index < sizeof bad / sizeof *bad; index++)
        cr_expect_not_null(cell_count(bad[index], &(char){0}, &count), "%s", bad[index]);
    char mark = 0;
    cr_expect(!cell_count("1.024", &mark, &count) && !cell_count("512.000", &mark, &count) && count == 512000);
}

Test(csv, names_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"", "the file is empty"},
        {"a,b\n1,2\n", "found no header"},
        {"PK\3\4", "save it as CSV"},
        {"# weir CSV version 2\n" HEADER, "upgrade weir"},
        {"Action,Pointer,Size,Size\n", ":1: two columns are named Size"},
        {HEADER "1,,allocate,0x10,1.2E+07,0\n", ":2: Size is '1.2E+07'; a spreadsheet may have rounded it"},
        {HEADER "1.40235E+14,,allocate,0x10,1,0\n", ":2: Thread is '1.40235E+14'; a spreadsheet"},
        {HEADER "1,,allocate,1.4E+14,1,0\n", ":2: Pointer is '1.4E+14'"},
        {HEADER "1,,allocate,0x10000000000000000,1,0\n", ":2: Pointer is"},
        {HEADER "1,,allocate,0x10,1,024,0\n", ":2: the row has 7 cells and the header 6"},
        {HEADER "1,,allocate,0x10,\"1,0\n\n", ":2: the quotes of cell 5"},
        {HEADER "\r\n1,,grow\x1B,0x10,1,0\n", ":3: Action is 'grow '"},
        {HEADER "#N/A,,allocate,0x10,1,0\n", ":2: Thread is '#N/A'"},
        {HEADER "1,,allocate\n", ":2: Pointer is ''"},
        {HEADER "1,,allocate,0x10,1,0\n1,,allocate,0x10,1,0\n", ":3: 0x10 is allocated again"},
        {HEADER "1,,allocate,0x10,18446744073709551615,0\n", ":2: a block has 2 EiB"},
        {HEADER "1,,allocate,1,2000000000000000000,0\n1,,allocate,2,2000000000000000000,0\n",
         ":3: the live blocks add"},
        {"Action,Pointer,Size,Kind\nallocate,0x10,1,shared\n", ":2: Kind is 'shared'"},
        {"Action,Pointer,Size,Device\nallocate,0x10,1,64\n", ":2: a device's number is over 63"},
        {"Action,Pointer,Size,Alignment\nallocate,0x10,1,48\n", ":2: Alignment is '48'"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++)
        expect_refusal(cases[index][0], strlen(cases[index][0]), cases[index][1]);
}

Test(csv, says_what_it_leaves_out)
{
    expect_calls(
        LITERAL(HEADER "1,,allocate,0x8,0,0\n1,,free,0x8,0,0\n1,,free,(nil),0,0\n1,,allocate failure,(nil),9,0"),
        "allocate failure 9 device0 s1:0; ", NULL);
    expect_calls(LITERAL(HEADER "1,,free,0x10,8,0\n1,,free,0x20,8,0\n"), "", "skipped 2 frees");
    expect_calls(LITERAL(HEADER "1,,allocate,0x10,8,0\n1,,allocate,0x20,10"), ONE_CALL, "cut off");
    expect_calls(LITERAL(HEADER "1,0:00:01,allocate,0x10,8,0\n1,0:00:02,use,0x10,8,0\n1,0.52,free,0x10,8,0\n"),
                 ONE_CALL "use #0 8 s1:0; free #0 8 s1:0; ", "Time on line 4");
}

Test(csv, reads_lines_up_to_the_limit_wherever_the_buffer_ends)
{
    char *text;
    size_t count;
    FILE *file = open_memstream(&text, &count);
    fputs("Action,Pointer,Size\r\n", file);
    /* Every other byte is a CR, in both phases, so some CRLF straddles the end of a buffer. */
    for (int phase = 0; phase < 2; phase++) {
        for (int line = 0; line < 100000; line++)
            fputs("\r\n", file);
        fprintf(file, "%-*s\r\n", SOURCE_MAX_LINE, phase ? "allocate,1,8" : "");
    }
    fflush(file);
    expect_calls(text, count, ONE_CALL, NULL);
    fprintf(file, "%*s\r\n", SOURCE_MAX_LINE + 1, "");
    fclose(file);
    expect_refusal(text, count, ":200004: the line is longer than 65535 bytes");
    free(text);
}
