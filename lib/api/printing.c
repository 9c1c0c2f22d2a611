/* printing.c: delivers the statistics as text, which is complete before any of it leaves. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/api/exit_report.h"
#include "lib/api/runtime.h"
#include "lib/api/snapshot.h"
#include "lib/base/output.h"
#include "lib/base/pages.h"
#include "lib/base/status.h"
#include "weir/stats.h"

/* False if the host is out of memory. */
static bool describe(bool json, FILE *out)
{
    weir_snapshot snapshot;
    bool taken = weir_snapshot_take(&snapshot);
    if (taken)
        (json ? weir_snapshot_write_json : weir_snapshot_write_table)(&snapshot, out);
    weir_snapshot_free(&snapshot);
    return taken && !ferror(out);
}

/* The caller frees it. NULL if the host is out of memory. */
static char *compose(bool json, size_t *bytes)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, bytes);
    bool described = out && describe(json, out);
    if (out && fclose(out) == 0 && described)
        return text;
    free(text);
    return NULL;
}

weir_status weir_stats_print(unsigned flags, weir_stats_writer *writer, void *context)
{
    if (flags & ~(unsigned)WEIR_STATS_JSON)
        return weir_fail(WEIR_ERR_INVALID, "unknown flags 0x%x; use 0 or WEIR_STATS_JSON", flags);
    WEIR_TRY(weir_runtime_check());
    size_t bytes;
    char *text = compose(flags & WEIR_STATS_JSON, &bytes);
    if (!text)
        return weir_fail_metadata();
    weir_status status = WEIR_OK;
    if (writer)
        writer(text, bytes, context);
    else if (!weir_write_all(STDERR_FILENO, text, bytes))
        status = weir_fail(WEIR_ERR_STATE, "cannot write the statistics to standard error: %s", strerror(errno));
    free(text);
    return status;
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
    if (describe(json, last_words.stream))
        weir_write_all(file_descriptor, last_words.text, last_words.bytes);
}
