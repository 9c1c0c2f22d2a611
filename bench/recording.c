#include "bench/recording.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weir/weir.h"

enum {
    TURNS = 5
};

static void insist(bool held, const char *what)
{
    if (!held) {
        perror(what);
        exit(1);
    }
}

/* WEIR_CONF has the last word, so the trace is asked for there. */
static double time_recorded(const peer *runner, const race_course *course, const char *conf, off_t *bytes)
{
    char *name;
    char *with_trace;
    struct stat facts;
    const char *folder = getenv("TMPDIR");
    const char *options = getenv("WEIR_CONF");
    char *before = strdup(options ? options : "");
    insist(before && asprintf(&name, "%s/weir-bench-XXXXXX", folder ? folder : "/tmp") > 0, "weir");
    insist(close(mkstemp(name)) == 0, "weir: cannot make a file for the trace");
    insist(asprintf(&with_trace, "%s,trace='%s'", before, name) > 0, "weir");
    setenv("WEIR_CONF", with_trace, 1);
    double ns = race_run(runner, course, conf, false).ns_per_call;
    setenv("WEIR_CONF", before, 1);
    insist(stat(name, &facts) == 0 && unlink(name) == 0, name);
    *bytes = facts.st_size;
    free(with_trace);
    free(name);
    free(before);
    return ns;
}

recording_result recording_run(const race_course *course, const char *conf, bool labelled)
{
    peer runner = peer_get(PEER_WEIR_REGISTERED);
    double plain[TURNS];
    double recorded[TURNS];
    off_t bytes = 0;
    if (labelled)
        require(weir_label_push("bench"));
    for (size_t turn = 0; turn < TURNS; turn++) {
        plain[turn] = race_run(&runner, course, conf, false).ns_per_call;
        recorded[turn] = time_recorded(&runner, course, conf, &bytes);
    }
    if (labelled)
        require(weir_label_pop());
    double calls = (double)(course->threads[0].count * course->thread_count * (1 + WARM_PASSES));
    return (recording_result){median(plain, TURNS), median(recorded, TURNS), (double)bytes / calls};
}
