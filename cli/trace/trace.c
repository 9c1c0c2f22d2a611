/* trace.c: tells the formats apart, and reports what their readers left out. */
#include "cli/trace/trace.h"

#include <string.h>

#include "cli/trace/readers.h"

static void read_any(source *input, trace_builder *builder)
{
    source_fill(input, SOURCE_MAX_LINE);
    if (input->at == input->end)
        source_fail(input, "the file is empty");
    else if (strncmp(input->at, "\x89weir", 5) == 0)
        read_weir(input, builder);
    else
        read_csv(input, builder);
}

static void print_notes(const source *input, const trace_builder *builder)
{
    if (builder->made.cut_off)
        source_note(input, "the file is cut off; read the %zu calls before the cut", builder->made.call_count);
    if (builder->unknown_calls > 0)
        source_note(input, "skipped %zu frees or other calls on blocks that the trace does not show as live",
                    builder->unknown_calls);
    if (builder->missing_frees > 0)
        source_note(input, "added %zu frees of blocks whose addresses were allocated again", builder->missing_frees);
}

bool trace_read(const char *path, trace *loaded)
{
    source input;
    trace_builder builder = {0};
    if (source_open(&input, path))
        read_any(&input, &builder);
    if (builder.mistake)
        source_fail(&input, "%s", builder.mistake);
    builder.made.cut_off = builder.made.cut_off || input.cut_off;
    if (!input.failed)
        print_notes(&input, &builder);
    *loaded = trace_builder_finish(&builder);
    if (input.failed)
        trace_release(loaded);
    source_close(&input);
    return !input.failed;
}
