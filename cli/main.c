/* main.c: reads the command line and runs one subcommand. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"

enum {
    MAX_PASSES = 1000000
};

#define CONF_HELP "  --conf STRING  options such as device.limit=8GiB; WEIR_CONF overrides them\n"

typedef struct {
    const char *name;
    int (*run)(const command_arguments *);
    const char *flags;  /* The letters of the long options that it takes. */
    const char *wanted; /* What to ask for if no argument follows the flags, or NULL if none need. */
    size_t most_files;
    const char *usage;
    const char *help;
} subcommand;

static const subcommand subcommands[] = {
    {"run", command_run, "ct", "name a program", SIZE_MAX,
     "weir run [--conf STRING] [--trace FILE] -- PROGRAM [ARGS...]",
     "Runs an unmodified program with its GPU allocations pooled, and sums up on stderr.\n"
     "Its arguments, exit status and signals pass through.\n\n" CONF_HELP
     "  --trace FILE   records the allocations for weir replay; %p is the process id and %r the MPI rank\n"},
    {"info", command_info, "c", NULL, 0, "weir info [--conf STRING]",
     "Shows the backend, its devices and the options in force.\n\n" CONF_HELP},
    {"replay", command_replay, "cpj", "name a trace", 1, "weir replay TRACE.csv [--conf STRING] [--passes N] [--json]",
     "Plays an allocation log in RMM's format through the arenas, and fails if two live blocks overlap.\n\n" CONF_HELP
     "  --passes N     plays it N times (default 1); the time is that of the last pass\n"
     "  --json         prints the figures as JSON\n"},
    {"bench", command_bench, "co", NULL, SIZE_MAX, "weir bench [TRACE.csv...] [--conf STRING] [--only NAME]",
     "Races weir against the vendor's allocators. The traces default to bench/traces/*.csv.\n\n" CONF_HELP
     "  --only NAME    runs one of pair, pair16m, churn, threads8, cross, launch, traces, query and buffers\n"},
};

#define SUBCOMMAND_COUNT (sizeof subcommands / sizeof *subcommands)

int command_report(weir_status status)
{
    fprintf(stderr, "weir: %s\n", weir_last_error());
    return status == WEIR_ERR_CONFIG ? EXIT_BAD_INPUT : EXIT_FAILED;
}

static void print_overview(FILE *to)
{
    for (size_t index = 0; index < SUBCOMMAND_COUNT; index++)
        fprintf(to, "%s %s\n", index ? "      " : "usage:", subcommands[index].usage);
    fputs("\nAdd --help to a command for more. The exit status is 1 after a failure, and 2 after bad input.\n", to);
}

static int reject(const subcommand *command, const char *problem, const char *subject)
{
    fprintf(stderr, "weir: %s%s\nusage: %s\n", problem, subject, command->usage);
    return EXIT_BAD_INPUT;
}

static bool parse_passes(const char *text, size_t *passes)
{
    char *end;
    *passes = strtoul(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0' && *passes >= 1 && *passes <= MAX_PASSES;
}

static int run(const subcommand *command, int count, char **words)
{
    static const struct option options[] = {
        {"conf", required_argument, NULL, 'c'},
        {"passes", required_argument, NULL, 'p'},
        {"json", no_argument, NULL, 'j'},
        {"only", required_argument, NULL, 'o'},
        {"trace", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    command_arguments arguments = {.passes = 1};
    /* The flags after a program's name are its own. */
    const char *letters = command->run == command_run ? "+:h" : ":h";
    for (int flag, index = 0; (flag = getopt_long(count, words, letters, options, &index)) != -1;) {
        if (flag == 'h') {
            printf("usage: %s\n\n%s", command->usage, command->help);
            return 0;
        }
        if (flag == ':' || flag == '?')
            return reject(command, flag == ':' ? "a value must follow " : "unknown flag ", words[optind - 1]);
        if (!strchr(command->flags, flag))
            return reject(command, "this command does not take --", options[index].name);
        if (flag == 'p' && !parse_passes(optarg ? optarg : "", &arguments.passes))
            return reject(command, "--passes takes a number from 1 to 1000000, not ", optarg);
        if (flag == 'c' && arguments.conf)
            return reject(command, "give --conf once, with commas between the options", "");
        arguments.conf = flag == 'c' ? optarg : arguments.conf;
        arguments.only = flag == 'o' ? optarg : arguments.only;
        arguments.trace = flag == 't' ? optarg : arguments.trace;
        arguments.json = arguments.json || flag == 'j';
    }
    arguments.files = words + optind;
    arguments.file_count = (size_t)(count - optind);
    if (arguments.file_count == 0 && command->wanted)
        return reject(command, command->wanted, "");
    if (arguments.file_count > command->most_files)
        return reject(command, "unexpected argument ", arguments.files[command->most_files]);
    return command->run(&arguments);
}

static int dispatch(int count, char **words)
{
    if (count > 1 && (!strcmp(words[1], "--help") || !strcmp(words[1], "-h") || !strcmp(words[1], "help"))) {
        print_overview(stdout);
        return 0;
    }
    for (size_t index = 0; count > 1 && index < SUBCOMMAND_COUNT; index++) {
        if (strcmp(words[1], subcommands[index].name) == 0)
            return run(&subcommands[index], count - 1, words + 1);
    }
    if (count > 1)
        fprintf(stderr, "weir: unknown command '%s'\n", words[1]);
    print_overview(stderr);
    return EXIT_BAD_INPUT;
}

int main(int count, char **words)
{
    /* `bazel run` starts programs in a folder of its own, but paths are meant from where the user typed them. */
    const char *folder = getenv("BUILD_WORKING_DIRECTORY");
    if (folder && chdir(folder) != 0) {
        perror(folder);
        return EXIT_FAILED;
    }
    int status = dispatch(count, words);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("weir: cannot write the output");
        return EXIT_FAILED;
    }
    return status;
}
