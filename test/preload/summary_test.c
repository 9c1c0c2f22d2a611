/* What the summary concludes from a report. */
#include "cli/summary.h"

#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <fnmatch.h>

#define SECOND UINT64_C(1000000000)

static preload_report report;

/* The run is so long that the test's own time does not show. */
static void expect_summary(unsigned processes, const char *pattern)
{
    char text[1024] = "";
    report.processes = processes;
    report.began = preload_report_clock() - 1000 * SECOND;
    summary_print(&report, &(command_arguments){.files = (char *[]){"solver", NULL}}, false);
    fclose(stderr);
    cr_assert_gt(fread(text, 1, sizeof text - 1, cr_get_redirected_stderr()), 0);
    cr_expect_eq(fnmatch(pattern, text, 0), 0, "%s", text);
}

TestSuite(summary, .init = cr_redirect_stderr);

Test(summary, the_saving_is_the_drivers_price_less_weirs_time_for_the_pooled_calls)
{
    report.rows[0] = (preload_report_row){.allocations = {[PRELOAD_POOLED] = 5},
                                          .call_nanoseconds = 140 * SECOND,
                                          .passed_nanoseconds = 100 * SECOND,
                                          .price_nanoseconds = 200 * SECOND,
                                          .wait_nanoseconds = 100 * SECOND};
    report.threads = 1;
    report.slates[0] =
        (preload_report_slate){.allocations = 7, .call_nanoseconds = 10 * SECOND, .price_nanoseconds = 100 * SECOND};
    expect_summary(1, "weir: pooled 12 of 12 allocations; 150000.00 ms in*saved about 250000 ms, or 20% of the run*"
                      "preload.wait=off would save at most 100000 ms, or 10% of the run*");
}

Test(summary, processes_count_as_running_side_by_side)
{
    report.rows[0] = (preload_report_row){
        .allocations = {[PRELOAD_POOLED] = 1}, .price_nanoseconds = 500 * SECOND, .wait_nanoseconds = 200 * SECOND};
    expect_summary(2, "*about 250000 ms in each process, or 20% of*at most 100000 ms in each process, or 10% of*");
}

Test(summary, a_program_that_allocates_little_is_told_so)
{
    report.rows[0] = (preload_report_row){
        .allocations = {[PRELOAD_POOLED] = 1}, .call_nanoseconds = SECOND, .wait_nanoseconds = SECOND};
    expect_summary(1, "*pooling saved under 1% of this run*preload.wait=off would save under 1% of the run*");
}
