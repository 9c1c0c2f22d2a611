/* run.c: `weir run`, which starts a program under the preload and then sums up. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/command.h"
#include "cli/summary.h"

#define PRELOAD "libweir_preload.so"

/* Either part may be NULL or empty. */
static bool set_joined(const char *variable, const char *first, const char *separator, const char *second)
{
    char *value;
    bool both = first && *first && second && *second;
    if (asprintf(&value, "%s%s%s", first ? first : "", both ? separator : "", second ? second : "") < 0)
        return false;
    bool set = setenv(variable, value, 1) == 0;
    free(value);
    return set;
}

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
    if (!strchr(path, ' '))
        return set_joined("LD_PRELOAD", getenv("LD_PRELOAD"), ":", path);
    return set_joined("LD_PRELOAD", getenv("LD_PRELOAD"), ":", PRELOAD) &&
           set_joined("LD_LIBRARY_PATH", getenv("LD_LIBRARY_PATH"), ":", dirname(path));
}

/* The program may change its folder, and should not run for hours before a bad name comes to light. */
static bool resolve_trace(const char *name, char path[PATH_MAX])
{
    char here[PATH_MAX] = "";
    size_t length = 0;
    bool resolved = *name == '/' || getcwd(here, sizeof here);
    for (const char *letter = here; *letter && length < PATH_MAX - 2; letter++) {
        if (*letter == '%')
            path[length++] = '%';
        path[length++] = *letter;
    }
    if (length + 1 + strlen(name) >= PATH_MAX - 2) {
        errno = ENAMETOOLONG;
        resolved = false;
    }
    if (resolved) {
        struct stat facts;
        snprintf(path + length, PATH_MAX - length, "%s%s", length ? "/" : "", name);
        snprintf(here, sizeof here, "%s", name);
        bool exists = stat(name, &facts) == 0;
        const char *checked = exists ? name : dirname(here);
        errno = *name ? EISDIR : ENOENT;
        resolved = *name && !(exists && S_ISDIR(facts.st_mode)) && (strchr(checked, '%') || access(checked, W_OK) == 0);
    }
    if (!resolved)
        fprintf(stderr, "weir: cannot write the trace '%s': %s\n", name, strerror(errno));
    return resolved;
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
    if (arguments->conf && !set_joined("WEIR_CONF", arguments->conf, ",", getenv("WEIR_CONF")))
        return EXIT_FAILED;
    weir_status status = weir_option_get("backend", value, sizeof value);
    if (status != WEIR_OK)
        return command_fail(status);
    preload_report *report = add_preload() ? create_report() : NULL;
    if (!report)
        return EXIT_FAILED;
    if (arguments->trace && !resolve_trace(arguments->trace, report->trace))
        return EXIT_BAD_INPUT;

    child_outcome outcome = child_run(arguments->files);
    if (outcome.started)
        summary_print(report, arguments->files[0]);
    return child_end_alike(outcome);
}

const subcommand run_command = {
    .name = "run",
    .run = run_program,
    .flags = " conf trace ",
    .wanted = "name a program",
    .most_files = SIZE_MAX,
    .usage = "weir run [--conf STRING] [--trace FILE] -- PROGRAM [ARGS...]",
    .help = "Runs an unmodified program with its GPU allocations pooled, and sums up on stderr.\n"
            "Its arguments, exit status and signals pass through.\n\n" CONF_HELP
            "  --trace FILE     records the allocations; %p is the process id and %r the MPI rank\n",
};
