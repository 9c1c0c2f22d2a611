/* csv_write.c: writes a trace so that csv.c reads the same calls back. A block's pointer is made from its slot. */
#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/trace/csv.h"
#include "cli/trace/stacks.h"
#include "weir/trace.h"

enum {
    CALLS_PER_STEP = 1 << 14
};

static void write_text(FILE *file, const char *text)
{
    fputc(',', file);
    if (!*text)
        return;
    fputc('"', file);
    if (strchr("=+-@ '.0123456789", *text))
        fputc(CSV_TEXT_GUARD, file);
    for (; *text; text++) {
        if (*text == '"')
            fputc_unlocked('"', file);
        fputc_unlocked(*text, file);
    }
    fputc('"', file);
}

static void write_stream(FILE *file, const trace *calls, uint64_t index)
{
    if (index == 0)
        fputs(",none", file);
    else
        fprintf(file, ",%#" PRIx64, calls->streams[index].is_default ? 0 : calls->streams[index].handle);
}

static void write_options(FILE *file, size_t row, const char *options)
{
    for (const char *at = options; *at;) {
        char option[2 * WEIR_TRACE_MAX_TEXT + 2];
        size_t length = strcspn(at, ",");
        snprintf(option, sizeof option, "%.*s", (int)length, at);
        fprintf(file, ",,%s,,,,,,", csv_action_names[row]);
        write_text(file, option);
        fputs(",,,\n", file);
        at += length + (at[length] == ',');
    }
}

static void write_facts(FILE *file, const trace *calls)
{
    for (int device = 0; device < calls->device_count; device++) {
        if (calls->device_bytes[device] > 0)
            fprintf(file, ",,%s,,%" PRIu64 ",,,%d,,,,,\n", csv_action_names[CSV_DEVICE_ROW],
                    calls->device_bytes[device], device);
    }
    write_options(file, CSV_OPTION_ROW, calls->options);
    write_options(file, CSV_PROGRAM_OPTION_ROW, calls->program_options);
}

static void write_block_cells(FILE *file, const trace *calls, const trace_call *call)
{
    const trace_arena *arena = &calls->arenas[call->arena];
    if (call->action != TRACE_FAILURE && call->action < TRACE_TRIM)
        fprintf(file, "0x%" PRIx64, (uint64_t)call->slot + 1);
    fprintf(file, ",%" PRIu64, call->bytes);
    write_stream(file, calls, call->stream);
    fprintf(file, ",%s,", command_kind_names[arena->kind]);
    if (arena->device >= 0)
        fprintf(file, "%d", arena->device);
    write_text(file, arena->name);
    write_text(file, calls->labels[call->label]);
    fputc(',', file);
    if (call->alignment_log2 > 0)
        fprintf(file, "%lu", 1UL << call->alignment_log2);
    fputs(",,", file);
}

static void write_stream_cells(FILE *file, const trace *calls, const trace_call *call)
{
    fputc(',', file);
    write_stream(file, calls, call->stream);
    fprintf(file, ",,%d,,,", call->stream ? calls->streams[call->stream].device : (int)call->bytes);
    if (call->action == TRACE_WAIT) {
        write_stream(file, calls, call->bytes);
        fprintf(file, ",%d", calls->streams[call->bytes].device);
    } else {
        fputs(",,", file);
    }
}

static void write_process_cells(FILE *file, const trace *calls, const trace_call *call)
{
    fputs(",,,,", file);
    if (call->action == TRACE_FORGET)
        fprintf(file, "%" PRIu64, call->bytes);
    fputc(',', file);
    write_text(file, calls->labels[call->label]);
    fputs(",,,", file);
}

static void write_call(FILE *file, const trace *calls, const trace_call *call)
{
    uint32_t seconds = call->milliseconds / 1000;
    fprintf(file, "%" PRIu32 ",", call->thread + 1);
    if (calls->has_times)
        fprintf(file, "%02u:%02u:%02u.%03u", seconds / 3600, seconds / 60 % 60, seconds % 60,
                call->milliseconds % 1000);
    fprintf(file, ",%s,", csv_action_names[call->action]);
    if (call->action == TRACE_SYNCHRONIZE || call->action == TRACE_WAIT)
        write_stream_cells(file, calls, call);
    else if (trace_action_has_arena(call->action))
        write_block_cells(file, calls, call);
    else
        write_process_cells(file, calls, call);
}

void csv_write(FILE *file, const trace *calls)
{
    fprintf(file, CSV_TITLE "%d\n", CSV_VERSION);
    size_t columns = calls->call_stacks ? CSV_COLUMNS : CSV_OWNER;
    for (size_t column = 0; column < columns; column++)
        fprintf(file, "%s%c", csv_column_names[column], column + 1 < columns ? ',' : '\n');
    write_facts(file, calls);
    for (size_t index = 0; index < calls->call_count && !ferror(file); index++) {
        if (index % CALLS_PER_STEP == 0)
            progress_show("writing the CSV", (double)index / (double)calls->call_count);
        write_call(file, calls, &calls->calls[index]);
        if (calls->call_stacks) {
            uint32_t stack = calls->calls[index].action <= TRACE_FAILURE ? calls->call_stacks[index] : 0;
            write_text(file, stack ? stack_describe_owner(calls->stacks, stack, true).text : "");
        }
        fputc('\n', file);
    }
    progress_clear();
}
