#include "test/readers/reading.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <zlib.h>

#include "cli/command.h"
#include "cli/convert/writers.h"
#include "cli/trace/csv.h"
#include "cli/trace/stacks.h"
#include "test/readers/flaws.h"

typedef struct {
    FILE *file;
    char path[32];
} memory_file;

static memory_file open_memory_file(void)
{
    memory_file made = {.file = fdopen(memfd_create("trace", 0), "w+")};
    cr_assert_not_null(made.file);
    snprintf(made.path, sizeof made.path, "/proc/self/fd/%d", fileno(made.file));
    return made;
}

static void describe_stream(FILE *out, const trace *loaded, uint64_t index)
{
    if (index > 0)
        fprintf(out, " s%" PRIx64 ":%d", loaded->streams[index].handle, loaded->streams[index].device);
}

static void describe_call(FILE *out, const trace *loaded, const trace_call *call)
{
    fputs(csv_action_names[call->action], out);
    if (call->action < TRACE_SYNCHRONIZE && call->action != TRACE_FAILURE)
        fprintf(out, " #%" PRIu32, call->slot);
    if (call->action != TRACE_WAIT)
        fprintf(out, " %" PRIu64, call->bytes);
    if (call->action == TRACE_ALLOCATE || call->action == TRACE_FAILURE || call->action == TRACE_TRIM ||
        call->action == TRACE_CREATE || call->action == TRACE_DESTROY) {
        const trace_arena *arena = &loaded->arenas[call->arena];
        fprintf(out, arena->device < 0 ? " %s" : " %s%d", command_kind_names[arena->kind], arena->device);
        fprintf(out, "%s%s", *arena->name ? "/" : "", arena->name);
        if (call->label)
            fprintf(out, " '%s'", loaded->labels[call->label]);
        if (call->alignment_log2)
            fprintf(out, " a%d", call->alignment_log2);
    }
    if (call->action == TRACE_SET)
        fprintf(out, " '%s'", loaded->labels[call->label]);
    describe_stream(out, loaded, call->stream);
    describe_stream(out, loaded, call->action == TRACE_WAIT ? call->bytes : 0);
    if (call->thread)
        fprintf(out, " t%" PRIu32, call->thread);
    if (call->milliseconds)
        fprintf(out, " @%" PRIu32, call->milliseconds);
    fputs("; ", out);
}

reading describe_trace(const trace *loaded)
{
    reading result = {.read = true, .cut_off = loaded->cut_off};
    FILE *out = fmemopen(result.calls, sizeof result.calls - 1, "w");
    for (size_t index = 0; index < loaded->call_count && ftell(out) < (long)sizeof result.calls / 2; index++)
        describe_call(out, loaded, &loaded->calls[index]);
    fclose(out);
    out = fmemopen(result.facts, sizeof result.facts - 1, "w");
    fputs(loaded->format, out);
    for (int device = 0; device < loaded->device_count; device++) {
        if (loaded->device_bytes[device])
            fprintf(out, " device%d=%" PRIu64, device, loaded->device_bytes[device]);
    }
    fprintf(out, "%s%s peaks", *loaded->options ? " " : "", loaded->options);
    for (size_t kind = 0; kind <= WEIR_PINNED; kind++)
        fprintf(out, " %" PRIu64, loaded->peak_live_bytes[kind]);
    fclose(out);
    return result;
}

static void check_conversion(const trace *loaded, const reading *first, void (*write_to)(FILE *, const trace *))
{
    trace again;
    memory_file copy = open_memory_file();
    trace whole = *loaded;
    whole.cut_off = false;
    write_to(copy.file, &whole);
    fflush(copy.file);
    if (!trace_read(copy.path, &again))
        cr_assert_fail("the converted trace cannot be read");
    reading second = describe_trace(&again);
    if (again.call_count != loaded->call_count || again.cut_off || strcmp(first->calls, second.calls) != 0 ||
        strcmp(strchr(first->facts, ' '), strchr(second.facts, ' ')) != 0)
        cr_assert_fail("converted\n%s%s\ninto\n%s%s", first->calls, first->facts, second.calls, second.facts);
    trace_release(&again);
    fclose(copy.file);
}

reading read_file(const char *path)
{
    trace loaded;
    memory_file messages = open_memory_file();
    FILE *saved = stderr;
    stderr = messages.file;
    stack_store stacks = stack_store_open();
    bool read = trace_read_with_stacks(path, &stacks, &loaded);
    stderr = saved;
    reading result = {0};
    if (read) {
        const char *flaw = trace_flaw(&loaded);
        if (flaw)
            cr_assert_fail("%s", flaw);
        result = describe_trace(&loaded);
        check_conversion(&loaded, &result, csv_write);
        check_conversion(&loaded, &result, resolved_write);
        trace_release(&loaded);
    }
    stack_store_close(&stacks);
    rewind(messages.file);
    result.messages[fread(result.messages, 1, sizeof result.messages - 1, messages.file)] = '\0';
    fclose(messages.file);
    return result;
}

reading read_bytes(const void *bytes, size_t count)
{
    memory_file input = open_memory_file();
    fwrite(bytes, 1, count, input.file);
    fflush(input.file);
    reading result = read_file(input.path);
    fclose(input.file);
    return result;
}

size_t gzip_bytes(const void *bytes, size_t count, unsigned char *packed, size_t room)
{
    memory_file output = open_memory_file();
    gzFile file = gzopen(output.path, "wb");
    cr_assert(gzfwrite(bytes, 1, count, file) == count && gzclose(file) == Z_OK);
    size_t length = fread(packed, 1, room, output.file);
    cr_assert(length > 0 && length < room);
    fclose(output.file);
    return length;
}

void expect_calls(const void *bytes, size_t count, const char *calls, const char *note)
{
    reading result = read_bytes(bytes, count);
    cr_expect(result.read && strcmp(result.calls, calls) == 0 &&
                  (note ? strstr(result.messages, note) != NULL : !*result.messages),
              "expected\n%s\n%s\ngot\n%s\n%s", calls, note ? note : "", result.calls, result.messages);
}

void expect_refusal(const void *bytes, size_t count, const char *message)
{
    reading result = read_bytes(bytes, count);
    cr_expect(!result.read && strstr(result.messages, message) &&
                  strchr(result.messages, '\n') == strrchr(result.messages, '\n'),
              "expected only '%s', got\n%s\n%s", message, result.calls, result.messages);
}
