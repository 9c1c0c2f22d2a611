#include "cli/trace/record.h"

#include <stdio.h>
#include <string.h>

/* A letter for each field: a number, an alignment, a text or a list. */
static const char *const layouts[] = {
    [WEIR_TRACE_END] = "",          [WEIR_TRACE_OPTION] = "tt",    [WEIR_TRACE_DEVICE] = "nn",
    [WEIR_TRACE_LABEL_NAME] = "nt", [WEIR_TRACE_THREAD] = "n",     [WEIR_TRACE_TIME] = "n",
    [WEIR_TRACE_STREAM] = "n",      [WEIR_TRACE_LABEL] = "n",      [WEIR_TRACE_ARENA] = "nnt",
    [WEIR_TRACE_ALLOCATE] = "nna",  [WEIR_TRACE_FAILURE] = "na",   [WEIR_TRACE_FREE] = "n",
    [WEIR_TRACE_FREE_IDLE] = "n",   [WEIR_TRACE_RESIZE] = "nn",    [WEIR_TRACE_USE] = "n",
    [WEIR_TRACE_SYNCHRONIZE] = "n", [WEIR_TRACE_WAIT] = "nnn",     [WEIR_TRACE_TRIM] = "n",
    [WEIR_TRACE_RESTART] = "",      [WEIR_TRACE_CREATE] = "t",     [WEIR_TRACE_DESTROY] = "",
    [WEIR_TRACE_SET] = "tt",        [WEIR_TRACE_FORGET] = "n",     [WEIR_TRACE_PROGRAM_OPTION] = "tt",
    [WEIR_TRACE_RUN] = "n",         [WEIR_TRACE_ROUND] = "nl",     [WEIR_TRACE_CLOCK] = "n",
    [WEIR_TRACE_STACK] = "n",       [WEIR_TRACE_RELABEL] = "n",    [WEIR_TRACE_PROCESS] = "nt",
    [WEIR_TRACE_DEVICE_BUS] = "nt", [WEIR_TRACE_MODULE] = "nttnn", [WEIR_TRACE_ADDRESSES] = "nl",
    [WEIR_TRACE_FRAME] = "nnttnn"};

static bool fail(trace_record *record, const char *before, int number, const char *after)
{
    snprintf(record->damage, sizeof record->damage, "%s %d%s", before, number, after);
    return false;
}

bool record_read_number(trace_record *record, const char **at, const char *end, uint64_t *number)
{
    uint64_t value = 0;
    for (unsigned shift = 0; *at < end; shift += 7) {
        unsigned char byte = (unsigned char)*(*at)++;
        if (shift == 63 && byte > 1)
            return fail(record, "a number has more than", 64, " bits");
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            *number = value;
            return true;
        }
    }
    return false;
}

static bool read_text(trace_record *record, const char **at, const char *end, char *text)
{
    uint64_t length = 0;
    if (!record_read_number(record, at, end, &length))
        return false;
    if (length > WEIR_TRACE_MAX_TEXT)
        return fail(record, "a text is longer than", WEIR_TRACE_MAX_TEXT, " bytes");
    if (length > (size_t)(end - *at))
        return false;
    memcpy(text, *at, length);
    text[length] = '\0';
    *at += length;
    return true;
}

static bool read_list(trace_record *record, const char **at, const char *end)
{
    uint64_t length = 0;
    if (!record_read_number(record, at, end, &length))
        return false;
    if (length > RECORD_MAX_LIST)
        return fail(record, "a list has more than", RECORD_MAX_LIST, " numbers");
    for (record->list_length = 0; record->list_length < length; record->list_length++)
        if (!record_read_number(record, at, end, &record->list[record->list_length]))
            return false;
    return true;
}

bool record_read(trace_record *record, const char **at, const char *end)
{
    record->type = *at < end ? (unsigned char)*(*at)++ : 0;
    if (record->type == 0)
        return false;
    const char *layout = (size_t)record->type < sizeof layouts / sizeof *layouts ? layouts[record->type] : NULL;
    if (!layout)
        return fail(record, "there is no record of type", record->type, "");
    bool ends_in_zero = false;
    for (size_t numbers = 0, texts = 0; *layout; layout++) {
        if (*layout == 't'   ? !read_text(record, at, end, record->texts[texts++])
            : *layout == 'l' ? !read_list(record, at, end)
                             : !record_read_number(record, at, end, &record->numbers[numbers++]))
            return false;
        ends_in_zero = *layout == 'a' ? ends_in_zero : (*at)[-1] == 0;
    }
    /* Padding can fill up a part record, so one that runs into zeroes is dropped. A zero alignment does no harm. */
    return !ends_in_zero || *at == end || **at != 0;
}
