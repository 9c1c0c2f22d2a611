#include "cli/report/page.h"

/* Only a "<" can end a script element or start a comment in it, and JSON has one only within a string. */
static int write_escaped(const char *text, size_t length, void *to)
{
    for (const char *next = text; next < text + length; next++) {
        if (*next == '<')
            fputs("\\u003c", to);
        else
            putc(*next, to);
    }
    return 0;
}

void page_write(FILE *to, const json_t *report)
{
    fputs((const char *)page_before_data, to);
    json_dump_callback(report, write_escaped, to, JSON_COMPACT);
    fputs((const char *)page_after_data, to);
}
