#include "lib/runtime/exit_report.h"

#include <string.h>

#include "lib/base/output.h"
#include "lib/base/pages.h"
#include "lib/observe/snapshot.h"
#include "lib/runtime/stage.h"

bool weir_report_write(bool json, FILE *out)
{
    weir_snapshot snapshot;
    bool taken = weir_snapshot_take(&snapshot, weir_runtime_stage() != WEIR_STAGE_STOPPED);
    if (taken)
        (json ? weir_snapshot_write_json : weir_snapshot_write_table)(&snapshot, out);
    weir_snapshot_free(&snapshot);
    return taken && !ferror(out);
}

/* A signal's handler may call exit from inside malloc, so this stream is made beforehand and grows without it. */
static struct {
    FILE *stream;
    void *text;
    size_t bytes;
    size_t capacity;
} last_words;

static ssize_t gather(void *unused, const char *text, size_t bytes)
{
    (void)unused;
    if (!weir_pages_grow(&last_words.text, &last_words.capacity, last_words.bytes + bytes))
        return 0;
    memcpy((char *)last_words.text + last_words.bytes, text, bytes);
    last_words.bytes += bytes;
    return (ssize_t)bytes;
}

bool weir_exit_report_prepare(void)
{
    if (!last_words.stream && (last_words.stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = gather})))
        setvbuf(last_words.stream, NULL, _IONBF, 0);
    return last_words.stream != NULL;
}

void weir_exit_report(bool json, int file_descriptor)
{
    if (weir_runtime_stage() == WEIR_STAGE_FORKED || !weir_exit_report_prepare())
        return;
    clearerr(last_words.stream);
    last_words.bytes = 0;
    if (weir_report_write(json, last_words.stream))
        weir_write_all(file_descriptor, last_words.text, last_words.bytes);
}
