/* traces.c: a trace that is read keeps its invariants, and `weir convert` writes it in a form that reads back. */
#include <stdlib.h>
#include <string.h>

#include "cli/trace/csv.h"
#include "cli/trace/readers.h"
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

static void check_conversion(const trace *loaded)
{
    trace again;
    char *first = convert(loaded);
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
    bool accepted = source_open(&input, path) && strcmp(format_of(&input), format) == 0 && read_source(&input, &loaded);
    source_close(&input);
    if (!accepted)
        return false;
    const char *flaw = trace_flaw(&loaded);
    fuzz_require(!flaw, flaw);
    check_conversion(&loaded);
    trace_release(&loaded);
    return true;
}
