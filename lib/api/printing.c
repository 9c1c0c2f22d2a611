/* printing.c: delivers the statistics as text, which is complete before any of it leaves. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/output.h"
#include "lib/base/status.h"
#include "lib/runtime/exit_report.h"
#include "lib/runtime/runtime.h"
#include "weir/stats.h"

/* The caller frees it. NULL if the host is out of memory. */
static char *compose(bool json, size_t *bytes)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, bytes);
    bool described = out && weir_report_write(json, out);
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
