/* Umpire's and hypre's logs, written here in the patterns that their sources print. */
#include <criterion/criterion.h>

#include "test/readers/reading.h"

#define EVENT(name, numbers, texts, tags)                                                                              \
    "{\"category\":\"operation\",\"name\":\"" name "\"," numbers "\"string_args\":{" texts "},\"tags\":{" tags         \
    "\"replay\":\"true\"},\"timestamp\":1700000000000000000}\n"
#define SIZE(bytes) "\"numeric_args\":{\"size\":" #bytes "},"
#define REF(address) "\"allocator_ref\":\"" #address "\""
#define TEXT(key, value) ",\"" #key "\":\"" value "\""
#define NAMED(name) "\"allocator_name\":\"" name "\","
#define RESOURCE(ref, name) EVENT("make_memory_resource", "", REF(ref), NAMED(name))
#define POOL(ref, name, parent) EVENT("make_allocator", "", REF(ref) TEXT(arg0, parent), NAMED(name))
#define ALLOCATE(ref, at, bytes) EVENT("allocate", SIZE(bytes), REF(ref) TEXT(pointer, #at), "")
#define DEALLOCATE(ref, at) EVENT("deallocate", "", REF(ref) TEXT(pointer, #at), "")
#define MOVE_FROM(at, bytes) EVENT("reallocate", SIZE(bytes), REF(0xa) TEXT(current_ptr, #at), "")
#define MOVE_TO(at) EVENT("reallocate", "", REF(0xa) TEXT(new_ptr, #at), "")
#define HOST RESOURCE(0xa, "HOST")

/* clang-format off */
Test(umpire, finds_the_resource_beneath_each_allocator)
{
    expect_calls(LITERAL(
        RESOURCE(0xa, "DEVICE::1") RESOURCE(0xb, "UM") RESOURCE(0xc, "PINNED::COARSE")
        POOL(0xd, "pool", "DEVICE::1") POOL(0xe, "safe", "pool")
        ALLOCATE(0xe, 0x100, 10) ALLOCATE(0xb, 0x200, 20) ALLOCATE(0xd, 0x900, 0)
        EVENT("named_allocate", SIZE(30), REF(0xc) TEXT(pointer, "0x300") TEXT(allocation_name, "C:\\a \"b\""), "")
        EVENT("allocate_resource", SIZE(40), REF(0xd) TEXT(pointer, "0x400") TEXT(resource, "Cuda"), "")
        EVENT("memset", SIZE(4), REF(0xd), "")
        DEALLOCATE(0xd, 0x900) DEALLOCATE(0xd, (nil)) DEALLOCATE(0xe, 0x100) EVENT("release", "", REF(0xd), "")),
        "allocate #0 10 device1 'safe'; allocate #1 20 managed0 'UM'; allocate #2 30 pinned0 'C:\\a \"b\"'; "
        "allocate #3 40 device1 'pool'; free #0 10; trim 0 device1; ", NULL);
}

Test(umpire, does_not_count_a_pools_chunk)
{
    expect_calls(LITERAL(
        HOST POOL(0xb, "own", "HOST") ALLOCATE(0xa, 0x1000, 4096) ALLOCATE(0xb, 0x1000, 8)
        ALLOCATE(0xa, 0x4000, 16) ALLOCATE(0xb, 0x1008, 8) DEALLOCATE(0xb, 0x1000) DEALLOCATE(0xa, 0x1000)),
        "allocate #0 8 host 'own'; allocate #1 16 host 'HOST'; allocate #2 8 host 'own'; free #0 8; ", NULL);
}

Test(umpire, counts_a_reallocation_once)
{
    expect_calls(LITERAL(
        HOST ALLOCATE(0xa, 0x10, 8) MOVE_FROM(0x10, 9) MOVE_TO(0x10) MOVE_FROM(0x10, 99) MOVE_TO(0x20)
        MOVE_FROM(0x20, 5) ALLOCATE(0xa, 0x90, 5) DEALLOCATE(0xa, 0x20) MOVE_TO(0x90)),
        "allocate #0 8 host 'HOST'; free #0 8; allocate #0 9 host 'HOST'; free #0 9; allocate #0 99 host 'HOST'; "
        "allocate #1 5 host 'HOST'; free #0 99; ", NULL);
}

#define OLD(time, name, payload, result) \
    "{ \"kind\":\"replay\", \"uid\":1, \"timestamp\":" #time "000000, \"event\": \"" name "\", \"payload\": { " \
    payload " }" result " }\n"
#define OLD_POOL "\"allocator_name\":\"pool\", \"args\": [ \"[DEVICE,1]\", \"512\" ]"

Test(umpire, reads_the_replay_form)
{
    expect_calls(LITERAL(
        OLD(1, "makeMemoryResource", "\"name\": \"DEVICE\"", ", \"result\": \"0xa\"")
        OLD(1, "makeAllocator", OLD_POOL, "") OLD(1, "makeAllocator", OLD_POOL, ", \"result\": { " REF(0xb) " }")
        OLD(2, "allocate", REF(0xb) ", \"size\": 8", "")
        OLD(3, "allocate", REF(0xb) ", \"size\": 8", ", \"result\": { \"memory_ptr\": \"0x10\" }")
        OLD(9000000.0, "deallocate", REF(0xb) TEXT(memory_ptr, "0x10"), "")),
        "allocate #0 8 device0 'pool'; free #0 8 @6; ", NULL);
}
/* clang-format on */

Test(umpire, says_what_is_wrong)
{
    expect_calls(LITERAL(HOST ALLOCATE(0xa, 0x10, 8) "{\"category\":\"oper"), "allocate #0 8 host 'HOST'; ", "cut off");
    expect_calls(LITERAL(POOL(0xb, "odd", "17")), "", "does not say what memory 'odd' uses");
    expect_refusal(LITERAL(ALLOCATE(0xa, 0x10, 8)), ":1: no earlier line makes the allocator 0xa");
    expect_refusal(LITERAL(HOST "{\"category\n" HOST), ":2: the line is not JSON");
    expect_refusal(LITERAL(HOST "{\"name\": \"release\", \"timestamp\": \"5\"}\n"),
                   ":2: the timestamp is not a number");
    expect_refusal(LITERAL(HOST "[]\n"), ":2: the line is not one of Umpire's events");
    expect_refusal(LITERAL(HOST ALLOCATE(0xa, 0x10, 1.5)), ":2: the size is missing, or is not a whole number");
    expect_refusal(LITERAL(HOST ALLOCATE(0xa, 0x10, -8)), ":2: the size is missing, or is not a whole number");
    expect_refusal(LITERAL(HOST ALLOCATE(0xa, here, 8)), ":2: a pointer or an allocator_ref is not");
}

#define HYPRE_START                                                                                                    \
    "\"==== Operations:\"\n"                                                                                           \
    "  ID,   EVENT, ADDRESS1, ADDRESS2, BYTE,   LOCATION1, LOCATION2,  FILE, LINE, FUNCTION, HOST\n"                   \
    "   0,  malloc,     0x10,    (nil),  120,      DEVICE,          , box.c,   37,   Create,    0\n"
#define HYPRE_FIRST "allocate #0 120 device0 'Create (box.c:37)'; "
#define HYPRE_CALLS                                                                                                    \
    HYPRE_FIRST "allocate #1 8 pinned0 'Grow (amg.c:5)'; free #0 120; allocate #0 9 managed0 'Grow (amg.c:6)'; "

Test(hypre, reads_the_csv)
{
    expect_calls(LITERAL(HYPRE_START "1,  calloc, 0x20, (nil),  8, HOST PINNED,     , amg.c, 5, Grow, 0\n"
                                     "2,  memcpy, 0x10,  0x20,  8,      DEVICE, HOST, amg.c, 5, Grow, 0\n"
                                     "3,   rfree, 0x10, (nil), --,      DEVICE,     , amg.c, 6, Grow, 0\n"
                                     "4, rmalloc, 0x10, (nil),  9,     UNIFIED,     , amg.c, 6, Grow, 0\n"
                                     "\n\"==== Warnings:\"\n1, calloc, 0x20, , , , , , , Not freed,\n"),
                 HYPRE_CALLS, NULL);
}

Test(hypre, reads_the_padded_columns)
{
    expect_calls(LITERAL("==== Operations:\n ID  EVENT ADDRESS BYTE LOCATION FILE(LINE) FUNCTION | Memory\n"
                         "  0  malloc 0x10 120      DEVICE ../box.c (   37) Create |  0 0 120 0\n"
                         "  1  calloc 0x20   8 HOST_PINNED    amg.c (    5)   Grow |  0 8 120 0\n"
                         "  2    free 0x10          DEVICE    amg.c (    6)   Grow |  0 8   0 0\n"
                         "  3  malloc 0x10   9     UNIFIED    amg.c (    6)   Grow |  0 8   0 9\n"
                         "\n==== Total allocated (byte):\nHOST: 0\n"),
                 HYPRE_CALLS, NULL);
}

Test(hypre, says_what_is_wrong)
{
    expect_calls(LITERAL(HYPRE_START "1, malloc, 0x20, (nil), 1"), HYPRE_FIRST, "cut off");
    expect_refusal(LITERAL(HYPRE_START "1, malloc, 0x20, , 8, DISK,,,,,\n"), ":4: LOCATION1 is 'DISK'");
    expect_refusal(LITERAL(HYPRE_START "1, grow, 0x20, , 8, HOST,,,,,\n"), ":4: EVENT is 'grow'");
    expect_refusal(LITERAL(HYPRE_START "1, malloc, 0x20, , 1E+07, HOST,,,,,\n"), ":4: BYTE is '1E+07'");
    expect_refusal(LITERAL("==== Operations:\n"), "no header with hypre's columns");
}
