/* main.c: reads the command line and runs one subcommand. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"

enum {
    MAX_NUMBER = 1000000
};

static const subcommand *const subcommands[] = {&run_command,  &info_command,    &replay_command, &report_command,
                                                &tune_command, &convert_command, &bench_command,  NULL};

static void print_overview(FILE *to)
{
    for (size_t index = 0; subcommands[index]; index++)
        fprintf(to, "%s %s\n", index ? "      " : "usage:", subcommands[index]->usage);
    fputs("\nAdd --help to a command for more. The exit status is 1 after a failure, and 2 after bad input.\n", to);
}

static void print_help(const subcommand *command)
{
    printf("usage: %s\n\n%s", command->usage, command->help);
}

static int reject(const subcommand *command, const char *problem, const char *subject)
{
    command_say("%s%s\nusage: %s", problem, subject, command->usage);
    return EXIT_BAD_INPUT;
}

static bool parse_up_to(const char *text, size_t most, size_t *number)
{
    char *end;
    *number = strtoul(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0' && *number >= 1 && *number <= most;
}

static bool parse_number(const char *text, size_t *number)
{
    return parse_up_to(text, MAX_NUMBER, number);
}

static bool parse_fit(const char *text, size_t *sizes)
{
    *sizes = strcmp(text, "all") == 0 ? FIT_SIZES_ALL : strcmp(text, "off") == 0 ? FIT_SIZES_OFF : FIT_SIZES_AUTO;
    return *sizes != FIT_SIZES_AUTO || parse_number(text, sizes);
}

/* The letters only tell the flags apart. Of them, only -h and -o can be typed. */
/* clang-format off */
static const struct option flags[] = {
    {"against", required_argument, NULL, 'G'},
    {"allow-vmm", no_argument, NULL, 'V'},
    {"at", required_argument, NULL, 'a'},
    {"apart", required_argument, NULL, 'A'},
    {"capacity", required_argument, NULL, 'C'},
    {"conf", required_argument, NULL, 'c'},
    {"fit", required_argument, NULL, 'f'},
    {"goal", required_argument, NULL, 'g'},
    {"help", no_argument, NULL, 'h'},
    {"json", no_argument, NULL, 'j'},
    {"max-peak", required_argument, NULL, 'm'},
    {"only", required_argument, NULL, 'n'},
    {"options", no_argument, NULL, 'O'},
    {"output", required_argument, NULL, 'o'},
    {"passes", required_argument, NULL, 'p'},
    {"peers", required_argument, NULL, 'e'},
    {"plugin", required_argument, NULL, 'P'},
    {"stacks", no_argument, NULL, 's'},
    {"threads", no_argument, NULL, 'T'},
    {"time-limit", required_argument, NULL, 'l'},
    {"trace", required_argument, NULL, 't'},
    {NULL, 0, NULL, 0},
};
/* clang-format on */

static const char *flag_name(int letter)
{
    const struct option *flag = flags;
    while (flag->val != letter)
        flag++;
    return flag->name;
}

static bool takes(const subcommand *command, int letter)
{
    char word[32];
    snprintf(word, sizeof word, " %s ", flag_name(letter));
    return strstr(command->flags, word) != NULL;
}

static void store_flag(command_arguments *arguments, int letter)
{
    arguments->against = letter == 'G' ? optarg : arguments->against;
    arguments->max_peak = letter == 'm' ? optarg : arguments->max_peak;
    arguments->capacity = letter == 'C' ? optarg : arguments->capacity;
    arguments->conf = letter == 'c' ? optarg : arguments->conf;
    arguments->goal = letter == 'g' ? optarg : arguments->goal;
    arguments->only = letter == 'n' ? optarg : arguments->only;
    arguments->output = letter == 'o' ? optarg : arguments->output;
    arguments->peers = letter == 'e' ? optarg : arguments->peers;
    arguments->trace = letter == 't' ? optarg : arguments->trace;
    arguments->allow_vmm |= letter == 'V';
    arguments->json |= letter == 'j';
    arguments->options |= letter == 'O';
    arguments->stacks |= letter == 's';
    arguments->threads |= letter == 'T';
    if (letter == 'A')
        arguments->apart[arguments->apart_count++] = optarg;
    if (letter == 'P')
        arguments->plugins[arguments->plugin_count++] = optarg;
}

static int run(const subcommand *command, int count, char **words)
{
    command_arguments arguments = {.passes = 1, .time_limit = DEFAULT_TIME_LIMIT};
    /* The flags after a program's name are its own. */
    const char *letters = command == &run_command ? "+:ho:" : ":ho:";
    for (int letter; (letter = getopt_long(count, words, letters, flags, NULL)) != -1;) {
        if (letter == 'h') {
            print_help(command);
            return 0;
        }
        if (letter == '?' && optopt && strncmp(words[optind - 1], "--", 2) != 0)
            return reject(command, "unknown flag -", (char[]){(char)optopt, '\0'});
        if (letter == ':' || letter == '?')
            return reject(command, letter == ':' ? "a value must follow " : "unknown flag ", words[optind - 1]);
        if (!takes(command, letter))
            return reject(command, "this command does not take --", flag_name(letter));
        if (letter == 'p' && !parse_number(optarg ? optarg : "", &arguments.passes))
            return reject(command, "--passes takes a number from 1 to 1000000, not ", optarg);
        if (letter == 'l' && !parse_number(optarg ? optarg : "", &arguments.time_limit))
            return reject(command, "--time-limit takes a number of seconds from 1 to 1000000, not ", optarg);
        if (letter == 'f' && !parse_fit(optarg ? optarg : "", &arguments.fit_sizes))
            return reject(command, "--fit takes all, off or a number from 1 to 1000000, not ", optarg);
        if (letter == 'A' && arguments.apart_count == MOST_TRACES_APART)
            return reject(command, "there is no room for the trace ", optarg);
        if (letter == 'a' && !parse_up_to(optarg ? optarg : "", INT32_MAX, &arguments.at))
            return reject(command, "--at takes the number of a call, counted from 1, not ", optarg);
        if (letter == 'G' && arguments.against)
            return reject(command, "give --against once, with the trace of the old run's fullest rank", "");
        if (letter == 'P' && arguments.plugin_count == MOST_PLUGINS)
            return reject(command, "there is no room for the plugin ", optarg);
        if ((letter == 'n' && arguments.only) || (letter == 'e' && arguments.peers))
            return reject(command, "put commas between the names, and give just one --", flag_name(letter));
        if (letter == 'c' && arguments.conf)
            return reject(command, "give --conf once, with commas between the options", "");
        store_flag(&arguments, letter);
    }
    arguments.files = words + optind;
    arguments.file_count = (size_t)(count - optind);
    if (arguments.file_count == 0 && command->wanted)
        return reject(command, command->wanted, "");
    if (arguments.file_count > command->most_files)
        return reject(command, "unexpected argument ", arguments.files[command->most_files]);
    /* Options left over from a recording would have the command overwrite the very trace that it is to read. */
    if (command != &run_command && command != &info_command)
        command_force_options("trace=off,report=off");
    return command->run(&arguments);
}

static const subcommand *find_command(const char *name)
{
    const subcommand *const *command = subcommands;
    while (*command && strcmp(name, (*command)->name) != 0)
        command++;
    return strcmp(name, name_stacks_command.name) == 0 ? &name_stacks_command : *command;
}

static int dispatch(int count, char **words)
{
    if (count > 1 && (!strcmp(words[1], "--help") || !strcmp(words[1], "-h") || !strcmp(words[1], "help"))) {
        const subcommand *topic = count > 2 ? find_command(words[2]) : NULL;
        if (topic)
            print_help(topic);
        else
            print_overview(stdout);
        return 0;
    }
    if (count > 1 && !strcmp(words[1], "--version")) {
        printf("weir %d.%d.%d\n", WEIR_VERSION_MAJOR, WEIR_VERSION_MINOR, WEIR_VERSION_PATCH);
        return 0;
    }
    const subcommand *command = count > 1 ? find_command(words[1]) : NULL;
    if (command)
        return run(command, count - 1, words + 1);
    if (count > 1)
        command_say("unknown command '%s'", words[1]);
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
