#include "lib/runtime/watching.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/output.h"
#include "lib/base/status.h"
#include "lib/config/launcher.h"
#include "lib/debug/debug.h"
#include "lib/observe/watch.h"
#include "lib/runtime/exit_report.h"
#include "lib/trace/recorder.h"
#include "lib/trace/stack.h"

static atomic_bool has_work_at_exit;
static atomic_bool report_is_due; /* Publishes the two below. */
static bool report_as_json;
static char report_name[PATH_MAX]; /* Empty for stderr. */

/* A pipe that has no reader is an error, where a plain open would wait for one. */
static int open_report(void)
{
    int descriptor = open(report_name, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, O_APPEND);
    return descriptor;
}

/* A bad name should come to light before the program has run for hours, and the program may change its folder. */
static weir_status prepare_report(const weir_config *config)
{
    char resolved[PATH_MAX];
    report_as_json = config->report_format == WEIR_REPORT_AS_JSON;
    if (!weir_exit_report_prepare())
        return weir_fail_metadata();
    errno = ENAMETOOLONG;
    bool fits = weir_expand_file_name(config->report_file.text, report_name);
    if (!report_name[0])
        return WEIR_OK;
    /* Opening a pipe now would show its reader an end. */
    struct stat facts;
    bool is_pipe = fits && stat(report_name, &facts) == 0 && S_ISFIFO(facts.st_mode);
    int descriptor = is_pipe ? open(report_name, O_PATH | O_CLOEXEC) : fits ? open_report() : -1;
    if (descriptor < 0)
        return weir_fail(WEIR_ERR_CONFIG, "cannot write the report '%.300s': %s", report_name, strerror(errno));
    close(descriptor);
    if (realpath(report_name, resolved))
        memcpy(report_name, resolved, sizeof resolved);
    return WEIR_OK;
}

weir_status weir_watching_begin(const weir_config *config)
{
    if (config->report == WEIR_REPORT_AT_EXIT)
        WEIR_TRY(prepare_report(config));
    weir_stacks_start(config->stacks);
    WEIR_TRY(weir_recorder_start(config));
    if (weir_is_recording() || config->stacks)
        atomic_store(&weir_watching, true);
    if (config->nonblocking)
        weir_record_option(WEIR_TRACE_OPTION, "nonblocking", "true");
    atomic_store(&report_is_due, config->report == WEIR_REPORT_AT_EXIT);
    if (weir_is_recording() || atomic_load(&report_is_due))
        atomic_store(&has_work_at_exit, true);
    return WEIR_OK;
}

static void report(void)
{
    if (!atomic_exchange(&report_is_due, false))
        return;
    int descriptor = report_name[0] ? open_report() : STDERR_FILENO;
    if (descriptor < 0) {
        weir_say("cannot write the report %s: %s", report_name, strerror(errno));
        return;
    }
    weir_exit_report(report_as_json, descriptor);
    if (report_name[0])
        close(descriptor);
}

void weir_watching_end(void)
{
    weir_recorder_pause();
    report();
}

static void try_at_exit(void (*work)(void), const char *loss)
{
    if (!weir_run_unless_stuck(work))
        weir_say("%s, since the process exited in the middle of a call to weir", loss);
}

/* Unlike an exit handler, this runs after the program's own destructors, whose frees would otherwise pass for leaks. */
static __attribute__((destructor(101))) void end_at_exit(void)
{
    if (!atomic_load(&has_work_at_exit) || weir_runtime_stage() == WEIR_STAGE_FORKED)
        return;
    try_at_exit(weir_recorder_end, "the trace is cut off");
    try_at_exit(report, "there is no report");
}

/* Many programs end with a reset. The backend then refuses the checks of that device. */
static void check_blocks(void)
{
    if (weir_runtime_stage() == WEIR_STAGE_RUNNING)
        weir_devices_synchronize();
    weir_debug_check_all();
}

static void check_at_exit(void)
{
    static atomic_flag done = ATOMIC_FLAG_INIT;
    if (weir_runtime_stage() > WEIR_STAGE_STOPPED && weir_debug.guards && !atomic_flag_test_and_set(&done))
        try_at_exit(check_blocks, "the last checks were left out");
}

/* The checks need the driver, so their handler must be registered after its own. */
void weir_watching_check_at_exit(weir_stage stage)
{
    static weir_stage registered_at;
    if (weir_debug.guards && stage > registered_at && atexit(check_at_exit) == 0)
        registered_at = stage;
}
