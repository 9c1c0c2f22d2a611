#include "bench/csv.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

void csv_fail(csv_reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "weir: %s:%zu: ", reader->path, reader->line_number);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    reader->failed = true;
}

bool csv_next_line(csv_reader *reader)
{
    if (reader->failed)
        return false;
    size_t length = 0;
    int c = getc_unlocked(reader->file);
    reader->line_number++;
    for (; c != EOF && c != '\n' && c != '\r' && c != '\0' && length < CSV_MAX_LINE - 1; length++) {
        reader->line[length] = (char)c;
        c = getc_unlocked(reader->file);
    }
    reader->line[length] = '\0';
    if (c == '\r') {
        int next = getc_unlocked(reader->file);
        if (next != '\n')
            ungetc(next, reader->file);
    } else if (c == '\0') {
        csv_fail(reader, "the line holds a zero byte; unpack the file, or save it as UTF-8 rather than UTF-16");
    } else if (ferror(reader->file)) {
        csv_fail(reader, "cannot read the file: %s", strerror(errno));
    } else if (c != EOF && c != '\n') {
        csv_fail(reader, "the line is longer than %d bytes", CSV_MAX_LINE - 1);
    }
    return !reader->failed && (c != EOF || length > 0);
}

static bool is_blank(char c, char separator)
{
    return (c == ' ' || c == '\t') && c != separator;
}

bool csv_split(csv_reader *reader, char separator)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const char *from = reader->line + (strncmp(reader->line, byte_order_mark, 3) == 0 ? 3 : 0);
    char *to = reader->split;
    bool any = false;
    bool more = true;
    for (size_t field = 0; field < CSV_MAX_FIELDS; field++) {
        reader->fields[field] = more ? to : "";
        if (!more)
            continue;
        char *start = to;
        for (bool quoted = false; *from && (quoted || *from != separator); from++) {
            if (*from == '"')
                quoted = !quoted;
            else if (to > start || !is_blank(*from, separator))
                *to++ = *from;
        }
        while (to > start && is_blank(to[-1], separator))
            to--;
        any = any || to > start;
        *to++ = '\0';
        more = *from++ != '\0';
    }
    return any;
}
