/* trace.c: tells the formats apart, and reports what their readers left out. */
#include "cli/trace/trace.h"

#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/trace/readers.h"

enum {
    TELLING_BYTES = 4096
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool holds(const char *start, const char *end, const char *text)
{
    return memmem(start, (size_t)(end - start), text, strlen(text)) != NULL;
}

/* Umpire's first line is a whole event. */
static bool is_umpire(const char *json)
{
    const char *end = json + strcspn(json, "\r\n");
    return holds(json, end, "\"timestamp\"") && (holds(json, end, "\"category\"") || holds(json, end, "\"kind\""));
}

/* A CSV's title may start with a bracket too. */
static bool is_json_list(const char *text)
{
    return *text == '[' && text[1 + strspn(text + 1, " \t\r\n")] == '{';
}

/* Its title or, if that was deleted, its header. Neither can be mistaken for a label in a CSV. */
static bool is_hypre(const char *text, const char *end)
{
    if (holds(text, text + strcspn(text, "\r\n"), "LOCATION1"))
        return true;
    for (; text < end && *text; text += strcspn(text, "\r\n")) {
        text += strspn(text, " \t\r\n\",;|");
        if (starts_with(text, "==== Operations:"))
            return true;
    }
    return false;
}

/* The start of the first line that is neither empty nor a comment. */
static const char *skip_comments(const char *text)
{
    while (*(text += strspn(text, " \t\r\n")) == '#')
        text += strcspn(text, "\r\n");
    return text;
}

static void refuse_empty(source *input, trace_builder *builder)
{
    (void)builder;
    source_refuse(input, "the file is empty");
}

static void refuse_zip(source *input, trace_builder *builder)
{
    (void)builder;
    source_refuse(input, "it is a zip archive; unpack it or, if it is a spreadsheet, save it as CSV");
}

trace_reader *reader_for(source *input)
{
    const char *end = source_fill(input, TELLING_BYTES) ? input->at + TELLING_BYTES : input->end;
    const char *text = skip_comments(input->at);
    if (input->at == input->end)
        return refuse_empty;
    if (starts_with(input->at, "\x89weir"))
        return read_weir;
    if (starts_with(input->at, "PK\3\4"))
        return refuse_zip;
    if (*text == '{' && is_umpire(text))
        return read_umpire;
    if (*text == '{' || is_json_list(text) || starts_with(input->at, "\x80"))
        return read_pytorch;
    return is_hypre(text, end) ? read_hypre : read_csv;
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

bool read_source(source *input, stack_store *stacks, trace *loaded)
{
    trace_builder builder = {.made.stacks = stacks};
    if (!input->failed)
        reader_for(input)(input, &builder);
    if (builder.mistake)
        source_fail(input, "%s", builder.mistake);
    builder.made.cut_off = input->cut_off;
    if (!input->failed)
        print_notes(input, &builder);
    *loaded = trace_builder_finish(&builder);
    if (input->failed)
        trace_release(loaded);
    return !input->failed;
}

bool trace_read(const char *path, trace *loaded)
{
    return trace_read_with_stacks(path, NULL, loaded);
}

bool trace_read_with_stacks(const char *path, stack_store *stacks, trace *loaded)
{
    source input;
    source_open(&input, path);
    bool read = read_source(&input, stacks, loaded);
    source_close(&input);
    return read;
}

section_name trace_arena_section(const trace_arena *arena, bool by_device)
{
    section_name name;
    if (arena->name[0])
        snprintf(name.text, sizeof name.text, "arena.%s", arena->name);
    else if (by_device)
        snprintf(name.text, sizeof name.text, "%s.%d", command_kind_names[arena->kind], arena->device);
    else
        snprintf(name.text, sizeof name.text, "%s", command_kind_names[arena->kind]);
    return name;
}
