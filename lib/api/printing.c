/* printing.c: delivers the statistics as text, which is complete before any of it leaves. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/api/exit_report.h"
#include "lib/api/runtime.h"
#include "lib/api/snapshot.h"
#include "lib/base/status.h"
#include "weir/stats.h"

/* The caller frees it. NULL if the host is out of memory. */
static char *compose(bool json, size_t *bytes)
{
    char *text = NULL;
    weir_snapshot snapshot;
    FILE *out = weir_snapshot_take(&snapshot) ? open_memstream(&text, bytes) : NULL;
    if (out) {
        (json ? weir_snapshot_write_json : weir_snapshot_write_table)(&snapshot, out);
        bool failed = ferror(out);
        if (fclose(out) != 0 || failed) {
            free(text);
            text = NULL;
        }
    }
    weir_snapshot_free(&snapshot);
    return text;
}

static bool write_all(int file_descriptor, const char *text, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written = write(file_descriptor, text + done, bytes - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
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
    else if (!write_all(STDERR_FILENO, text, bytes))
        status = weir_fail(WEIR_ERR_STATE, "cannot write the statistics to standard error: %s", strerror(errno));
    free(text);
    return status;
}

void weir_exit_report(bool json, int file_descriptor)
{
    size_t bytes;
    char *text = weir_runtime_stage() == WEIR_STAGE_FORKED ? NULL : compose(json, &bytes);
    if (text)
        write_all(file_descriptor, text, bytes);
    free(text);
}
