/* run.c: `weir run`, which starts a program under the preload and then sums up. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/command.h"
#include "cli/meeting.h"
#include "cli/summary.h"
#include "weir/preload.h"

#define PRELOAD "libweir_preload.so"

enum {
    MAX_SETTING = 1024
};

/* Where the installation puts it, then where Bazel does, and then in one flat folder. */
static bool find_library(const char *name, const char *built_in, char path[PATH_MAX])
{
    const char *const folders[] = {"../lib", built_in, "."};
    char program[PATH_MAX];
    const char *home = realpath("/proc/self/exe", program) ? dirname(program) : ".";
    for (size_t index = 0; index < sizeof folders / sizeof *folders; index++) {
        char candidate[PATH_MAX + 64];
        snprintf(candidate, sizeof candidate, "%s/%s/%s", home, folders[index], name);
        if (realpath(candidate, path))
            return true;
    }
    snprintf(path, PATH_MAX, "%.4000s/../lib", home);
    return false;
}

/* Kokkos takes one tool, and an empty variable is a choice of none. It splits the name at a semicolon. */
static void offer_tools(void)
{
    char path[PATH_MAX];
    if (!getenv("KOKKOS_TOOLS_LIBS") && !getenv("KOKKOS_PROFILE_LIBRARY") &&
        find_library("libweir_kokkos.so", "../integrations/kokkos", path) && !strchr(path, ';'))
        command_join_variable("KOKKOS_TOOLS_LIBS", path, "", NULL);
    if (realpath("/proc/self/exe", path))
        command_join_variable(WEIR_RUN_COMMAND_VARIABLE, path, "", NULL);
}

/* It goes last, since a sanitizer's runtime must come first. LD_PRELOAD splits at spaces, and the search path does not.
 */
static bool add_preload(void)
{
    char path[PATH_MAX];
    if (!find_library(PRELOAD, "../preload", path)) {
        command_say("found no " PRELOAD " in %s; install weir again", path);
        return false;
    }
    if (strchr(path, ':')) {
        command_say("the loader cannot name %s; install weir in a folder with no colon", path);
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
        command_say("cannot write the trace '%s': %s", name, strerror(errno));
        return false;
    }
    command_force_options(setting);
    announce_start();
    return true;
}

/* Or a file of weir's would get the number of one that is closed, and what is printed there. The program finds them
 * closed still. */
static void fill_standard_streams(void)
{
    int spare;
    do
        spare = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (spare >= 0 && spare <= STDERR_FILENO);
    if (spare >= 0)
        close(spare);
}

static meeting ranks;
static const command_arguments *request;
static bool started = true;

/* Of a program that did not start there is nothing to say, but other ranks may have left their figures. */
static void print_summary(const preload_report *report, bool unfinished)
{
    if (started || report->processes > 0 || report->refusals > 0)
        summary_print(report, request, unfinished);
}

/* The launcher knows of the death already, so there is no time to be won as after a failure. */
static void leave_after_kill(void)
{
    meeting_leave(&ranks, (child_outcome){.started = true}, print_summary);
}

static int run_program(const command_arguments *arguments)
{
    char value[64];
    if (!command_can_suggest(arguments->conf))
        return EXIT_BAD_INPUT;
    command_suggest_options(arguments->conf);
    weir_status status = weir_option_get("backend", value, sizeof value);
    if (status != WEIR_OK)
        return command_fail(status);
    if (!add_preload())
        return EXIT_FAILED;
    offer_tools();
    if (arguments->stacks)
        command_force_options("stacks=on");
    if (arguments->trace && !ask_for_trace(arguments->trace))
        return EXIT_BAD_INPUT;

    request = arguments;
    fill_standard_streams();
    meeting_join(&ranks, arguments->json);
    child_outcome outcome = child_run(arguments->files, ranks.door >= 0 ? leave_after_kill : NULL);
    started = outcome.started;
    meeting_leave(&ranks, outcome, print_summary);
    return child_end_alike(outcome);
}

const subcommand run_command = {
    .name = "run",
    .run = run_program,
    .flags = " conf stacks trace json ",
    .wanted = "name a program",
    .most_files = SIZE_MAX,
    .usage = "weir run [--conf STRING] [--stacks] [--trace FILE] [--json] -- PROGRAM [ARGS...]",
    .help = "Runs an unmodified program with its GPU allocations pooled, and sums up on stderr, once for each node of "
            "a job.\n"
            "Its arguments, exit status and signals pass through.\n\n" CONF_HELP
            "  --stacks         keeps each allocation's call stack, to show which lines own the memory\n"
            "  --trace FILE     records the allocations; %p is the process id and %r the MPI rank\n"
            "  --json           prints the summary as JSON, on one line of stderr\n",
};
