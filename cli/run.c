/* run.c: `weir run`, which starts a program under the preload and then sums up. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/command.h"
#include "cli/summary.h"
#include "weir/preload.h"

#define PRELOAD "libweir_preload.so"

enum {
    MAX_SETTING = 1024
};

/* Where the installation puts it, then where Bazel does, and then in one flat folder. */
static bool find_preload(char path[PATH_MAX])
{
    static const char *const folders[] = {"../lib", "../preload", "."};
    char program[PATH_MAX];
    const char *home = realpath("/proc/self/exe", program) ? dirname(program) : ".";
    for (size_t index = 0; index < sizeof folders / sizeof *folders; index++) {
        char candidate[PATH_MAX + 64];
        snprintf(candidate, sizeof candidate, "%s/%s/" PRELOAD, home, folders[index]);
        if (realpath(candidate, path))
            return true;
    }
    fprintf(stderr, "weir: found no " PRELOAD " in %s/../lib; install weir again\n", home);
    return false;
}

/* It goes last, since a sanitizer's runtime must come first. LD_PRELOAD splits at spaces, and the search path does not.
 */
static bool add_preload(void)
{
    char path[PATH_MAX];
    if (!find_preload(path))
        return false;
    if (strchr(path, ':')) {
        fprintf(stderr, "weir: the loader cannot name %s; install weir in a folder with no colon\n", path);
        return false;
    }
    bool has_space = strchr(path, ' ') != NULL;
    command_join_variable("LD_PRELOAD", getenv("LD_PRELOAD"), ":", has_space ? PRELOAD : path);
    if (has_space)
        command_join_variable("LD_LIBRARY_PATH", getenv("LD_LIBRARY_PATH"), ":", dirname(path));
    return true;
}

/* Doubles each `special` letter. False if `out` is full. */
static bool append_escaped(char out[MAX_SETTING], const char *text, const char *special)
{
    size_t length = strlen(out);
    for (; *text && length < MAX_SETTING - 3; text++) {
        if (strchr(special, *text))
            out[length++] = *text;
        out[length++] = *text;
    }
    out[length] = '\0';
    errno = ENAMETOOLONG;
    return *text == '\0';
}

/* Only the processes know what a name with a '%' stands for. */
static bool can_write(const char *name)
{
    struct stat facts;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", name);
    bool exists = stat(name, &facts) == 0;
    const char *checked = exists ? name : dirname(copy);
    errno = *name ? EISDIR : ENOENT;
    return *name && !(exists && S_ISDIR(facts.st_mode)) && (strchr(checked, '%') || access(checked, W_OK) == 0);
}

static long long nanoseconds_of(struct timespec time)
{
    return (long long)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Files get their times from the coarse clock. Waiting for its next tick tells this run's from the last one's. */
static void announce_start(void)
{
    struct timespec first;
    struct timespec now;
    char text[32];
    clock_gettime(CLOCK_REALTIME, &first);
    do {
        usleep(1000);
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
    } while (nanoseconds_of(now) <= nanoseconds_of(first));
    snprintf(text, sizeof text, "%lld", nanoseconds_of(now));
    command_join_variable(WEIR_RUN_BEGAN_VARIABLE, text, "", NULL);
}

/* The program may change its folder, and should not run for hours before a bad name comes to light. */
static bool ask_for_trace(const char *name)
{
    char here[PATH_MAX] = "";
    char setting[MAX_SETTING] = "trace='";
    bool named = (*name == '/' || (getcwd(here, sizeof here) && append_escaped(setting, here, "%'") &&
                                   append_escaped(setting, "/", ""))) &&
                 append_escaped(setting, name, "'") && append_escaped(setting, "'", "") && can_write(name);
    if (!named) {
        fprintf(stderr, "weir: cannot write the trace '%s': %s\n", name, strerror(errno));
        return false;
    }
    command_force_options(setting);
    announce_start();
    return true;
}

/* Launchers close descriptors, so it goes by a name. This one needs no clean-up, however weir ends. */
static preload_report *create_report(void)
{
    char name[64];
    int file = memfd_create("weir-report", MFD_CLOEXEC);
    preload_report *report = MAP_FAILED;
    if (file >= 0 && ftruncate(file, sizeof *report) == 0)
        report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    snprintf(name, sizeof name, "/proc/%d/fd/%d", (int)getpid(), file);
    if (report == MAP_FAILED || setenv(PRELOAD_REPORT_VARIABLE, name, 1) != 0) {
        perror("weir: cannot make the file for the summary");
        return NULL;
    }
    report->struct_size = sizeof *report;
    return report;
}

static int run_program(const command_arguments *arguments)
{
    char value[64];
    command_suggest_options(arguments->conf);
    weir_status status = weir_option_get("backend", value, sizeof value);
    if (status != WEIR_OK)
        return command_fail(status);
    preload_report *report = add_preload() ? create_report() : NULL;
    if (!report)
        return EXIT_FAILED;
    if (arguments->trace && !ask_for_trace(arguments->trace))
        return EXIT_BAD_INPUT;

    child_outcome outcome = child_run(arguments->files);
    if (outcome.started && arguments->json)
        summary_print_json(report);
    else if (outcome.started)
        summary_print(report, arguments->files[0], arguments->trace != NULL);
    return child_end_alike(outcome);
}

const subcommand run_command = {
    .name = "run",
    .run = run_program,
    .flags = " conf trace json ",
    .wanted = "name a program",
    .most_files = SIZE_MAX,
    .usage = "weir run [--conf STRING] [--trace FILE] [--json] -- PROGRAM [ARGS...]",
    .help = "Runs an unmodified program with its GPU allocations pooled, and sums up on stderr.\n"
            "Its arguments, exit status and signals pass through.\n\n" CONF_HELP
            "  --trace FILE     records the allocations; %p is the process id and %r the MPI rank\n"
            "  --json           prints the summary as JSON, on one line of stderr\n",
};
