/* traces.c: a trace that is read keeps its invariants, and `weir convert` writes it in a form that reads back. */
#include <stdlib.h>
#include <string.h>

#include "cli/trace/csv.h"
#include "cli/trace/readers.h"
#include "cli/trace/sites.h"
#include "test/fuzz/targets.h"
#include "test/readers/flaws.h"

static const char *format_of(source *input)
{
    trace_reader *reader = reader_for(input);
    if (reader == read_pytorch)
        return *input->at == '\x80' ? "pytorch_pickle" : "pytorch_json";
    if (reader == read_weir)
        return "weir";
    if (reader == read_umpire)
        return "umpire";
    return reader == read_hypre ? "hypre" : "csv";
}

static char *convert(const trace *loaded)
{
    char *text;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    csv_write(file, loaded);
    fclose(file);
    return text;
}

static void check_owners(const trace *loaded)
{
    site_table table = site_table_open(loaded->stacks);
    uint32_t *sites = sites_of_calls(&table, loaded);
    gpu_peak peak = trace_gpu_peak(loaded);
    site_figures *sums = sites_add_up(&table, loaded, sites, peak.calls);
    for (size_t index = 0; index < table.site_count; index++)
        peak.bytes -= sums[index].live_bytes;
    fuzz_require(peak.bytes == 0, "the sites do not add up to the peak");
    free(sums);
    free(sites);
    site_table_close(&table);
}

/* A CSV keeps only the first frames of a stack. */
static void check_conversion(const trace *loaded)
{
    trace again;
    trace without_stacks = *loaded;
    without_stacks.call_stacks = NULL;
    char *first = convert(&without_stacks);
    fuzz_require(trace_read(fuzz_file(first, strlen(first)), &again), "the converted trace cannot be read");
    char *second = convert(&again);
    bool is_same = strcmp(first, second) == 0;
    if (!is_same)
        printf("%s\nbecame\n%s\n", first, second);
    fuzz_require(is_same, "the converted trace reads back as another");
    free(second);
    free(first);
    trace_release(&again);
}

/* An input of another format is dropped, so that the fuzzer's time goes to one reader. */
bool fuzz_trace(const char *format, const char *path)
{
    source input;
    trace loaded;
    stack_store stacks = stack_store_open();
    bool accepted =
        source_open(&input, path) && strcmp(format_of(&input), format) == 0 && read_source(&input, &stacks, &loaded);
    source_close(&input);
    if (accepted) {
        const char *flaw = trace_flaw(&loaded);
        fuzz_require(!flaw, flaw);
        check_owners(&loaded);
        check_conversion(&loaded);
        trace_release(&loaded);
    }
    stack_store_close(&stacks);
    return accepted;
}
