#include "bench/recording.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/library.h"
#include "bench/process.h"
#include "bench/support.h"

enum {
    TURNS = 5
};

static void insist(bool held, const char *what)
{
    if (!held)
        process_fail("%s: %s", what, strerror(errno));
}

/* WEIR_CONF has the last word, so the trace is asked for there. */
static double time_recorded(const race_entry *entry, double *bytes_per_call)
{
    char *name = NULL;
    char *with_trace;
    struct stat facts;
    const char *folder = getenv("TMPDIR");
    const char *options = getenv("WEIR_CONF");
    char *before = strdup(options ? options : "");
    insist(before && asprintf(&name, "%s/weir-bench-XXXXXX", folder ? folder : "/tmp") > 0, "cannot name the trace");
    insist(close(mkstemp(name)) == 0, "cannot make a file for the trace");
    insist(asprintf(&with_trace, "%s,trace='%s'", before, name) > 0, "cannot name the trace");
    setenv("WEIR_CONF", with_trace, 1);
    race_result result = race_time(entry);
    setenv("WEIR_CONF", before, 1);
    insist(stat(name, &facts) == 0 && unlink(name) == 0, name);
    *bytes_per_call = (double)facts.st_size / (double)course_calls(entry->course) / (1 + result.warm_passes);
    free(with_trace);
    free(name);
    free(before);
    return result.median_ns;
}

recording_result recording_run(const race_entry *entry, bool labelled)
{
    double plain[TURNS];
    double recorded[TURNS];
    double bytes_per_call = 0;
    if (labelled)
        require(weir_label_push("bench"));
    for (size_t turn = 0; turn < TURNS; turn++) {
        plain[turn] = race_time(entry).median_ns;
        recorded[turn] = time_recorded(entry, &bytes_per_call);
    }
    if (labelled)
        require(weir_label_pop());
    return (recording_result){median(plain, TURNS), median(recorded, TURNS), bytes_per_call};
}
