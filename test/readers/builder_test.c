#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/text.h"
#include "cli/trace/builder.h"
#include "cli/trace/workload.h"

Test(builder, table_agrees_with_an_array)
{
    enum {
        KEYS = 600
    };
    uint64_t plain[KEYS] = {0};
    hash_table table = {0};
    unsigned short state[3] = {1};
    size_t wrong = 0;
    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t key = (uint64_t)nrand48(state) % KEYS;
        uint64_t value = nrand48(state) % 2 ? step : 0;
        wrong += table_get(&table, key << 21) != plain[key] || table_set(&table, key << 21, value) != plain[key];
        plain[key] = value;
    }
    cr_assert_eq(wrong, 0);
    cr_assert_leq(table.capacity, (size_t)2 * KEYS, "removed keys must not take room");
    table_release(&table);
}

Test(builder, keeps_peaks_by_arena_and_by_kind)
{
    trace_builder builder = {0};
    uint16_t first = trace_builder_arena(&builder, WEIR_DEVICE, 0, "");
    uint16_t second = trace_builder_arena(&builder, WEIR_DEVICE, 2, "");
    cr_assert_eq(trace_builder_arena(&builder, WEIR_DEVICE, 0, ""), first);
    const trace_event events[] = {
        {.action = TRACE_ALLOCATE, .address = 1, .bytes = 100, .arena = first},
        {.action = TRACE_ALLOCATE, .address = 2, .bytes = 50, .arena = second},
        {.action = TRACE_RESIZE, .address = 1, .bytes = 120},
        {.action = TRACE_FREE, .address = 1},
        {.action = TRACE_ALLOCATE, .address = 3, .bytes = 10, .arena = second},
        {.action = TRACE_FREE, .address = 2},
        {.action = TRACE_ALLOCATE, .address = 1, .bytes = 120, .arena = first},
    };
    for (size_t index = 0; index < sizeof events / sizeof *events; index++)
        trace_builder_add(&builder, &events[index]);
    trace made = trace_builder_finish(&builder);
    cr_expect(made.arenas[first].peak_live_bytes == 120 && made.arenas[first].peak_call == 2);
    cr_expect(made.arenas[second].peak_live_bytes == 60 && made.arenas[second].peak_call == 4);
    cr_expect(made.peak_live_bytes[WEIR_DEVICE] == 170 && made.slot_count == 2 && made.device_count == 3);
    trace_release(&made);
}

Test(builder, keeps_default_streams_apart)
{
    static const struct {
        uint32_t handle;
        int device;
        uint32_t thread;
        uint32_t index;
    } uses[] = {{1, 0, 7, 1}, {1, 0, 8, 1}, {1, 1, 7, 2},  {2, 0, 7, 3},  {2, 0, 8, 4},
                {2, 1, 8, 5}, {2, 0, 7, 3}, {64, 1, 7, 6}, {64, 0, 8, 6}, {0, 1, 7, 0}};
    trace_builder builder = {0};
    for (size_t index = 0; index < sizeof uses / sizeof *uses; index++) {
        trace_builder_add(&builder, &(trace_event){.action = TRACE_SYNCHRONIZE,
                                                   .stream = uses[index].handle,
                                                   .device = uses[index].device,
                                                   .thread = uses[index].thread});
        cr_expect_eq(builder.made.calls[index].stream, uses[index].index, "use %zu", index);
    }
    trace made = trace_builder_finish(&builder);
    cr_expect(made.streams[2].is_default && !made.streams[3].is_default && made.streams[6].device == 1);
    trace_release(&made);
}

Test(builder, mends_texts)
{
    char text[32];
    text_mend(text, sizeof text, "a\x1B\n\xC2\x85\xC3\xA9\xFF\xED\xA0\x80\xC0\x80\xF0\x9F\x98\x80\xE2\x82");
    cr_expect_str_eq(text, "a    \xC3\xA9??????\xF0\x9F\x98\x80??");
    text_mend(text, 4, "ab\xC3\xA9");
    cr_expect_str_eq(text, "ab");
}

Test(builder, refuses_too_many_arenas)
{
    trace_builder builder = {0};
    for (int index = 0; index <= TRACE_MAX_ARENAS; index++) {
        char name[16];
        snprintf(name, sizeof name, "%d", index);
        if (builder.mistake || trace_builder_arena(&builder, WEIR_HOST, 0, name) != index % TRACE_MAX_ARENAS)
            cr_assert_fail("arena %d", index);
    }
    cr_expect_not_null(builder.mistake);
    trace made = trace_builder_finish(&builder);
    trace_release(&made);
}

Test(builder, gives_the_benchmark_device_memory_and_frees_the_rest)
{
    workload work;
    cr_assert(trace_read_workload("test/readers/version1.weir", &work));
    cr_expect(work.count == 8 && work.peak_live_bytes == 302000 && work.live_bytes == 0, "%zu calls, peak %zu",
              work.count, work.peak_live_bytes);
    workload_release(&work);
}
