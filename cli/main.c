/* main.c: reads the command line and runs one subcommand. */
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "lib/base/common.h"

enum {
    MAX_NUMBER = 1000000,
    FIRST_FLAG = 256 /* What getopt_long gives for the first of `flags`: past all letters. */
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

/* These store a flag's value in its field of command_arguments, or return false. */
typedef bool flag_reader(const char *text, void *field);

static bool read_switch(const char *text, void *field)
{
    (void)text;
    return *(bool *)field = true;
}

static bool read_text(const char *text, void *field)
{
    *(const char **)field = text;
    return true;
}

static bool read_once(const char *text, void *field)
{
    return !*(const char **)field && read_text(text, field);
}

static bool read_another(const char *text, void *field)
{
    word_list *list = field;
    if (list->count == MOST_WORDS)
        return false;
    list->words[list->count++] = (char *)text;
    return true;
}

static bool read_call(const char *text, void *field)
{
    char *end;
    size_t number = *(size_t *)field = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && number >= 1 && number <= INT32_MAX;
}

static bool read_number(const char *text, void *field)
{
    return read_call(text, field) && *(size_t *)field <= MAX_NUMBER;
}

static bool read_fit(const char *text, void *field)
{
    size_t *sizes = field;
    *sizes = strcmp(text, "all") == 0 ? FIT_SIZES_ALL : strcmp(text, "off") == 0 ? FIT_SIZES_OFF : FIT_SIZES_AUTO;
    return *sizes != FIT_SIZES_AUTO || read_number(text, sizes);
}

#define FIELD(name) offsetof(command_arguments, name)

static const struct flag {
    const char *name;
    flag_reader *read;
    size_t field;
    const char *refusal; /* The value follows it, unless the flag was only repeated. */
} flags[] = {
    {"output", read_text, FIELD(output), NULL}, /* Also -o. */
    {"against", read_once, FIELD(against), "give --against once, with the trace of the old run's fullest rank"},
    {"allow-vmm", read_switch, FIELD(allow_vmm), NULL},
    {"apart", read_another, FIELD(apart), "there is no room for the trace "},
    {"at", read_call, FIELD(at), "--at takes the number of a call, counted from 1, not "},
    {"capacity", read_text, FIELD(capacity), NULL},
    {"conf", read_once, FIELD(conf), "give --conf once, with commas between the options"},
    {"fit", read_fit, FIELD(fit_sizes), "--fit takes all, off or a number from 1 to 1000000, not "},
    {"goal", read_text, FIELD(goal), NULL},
    {"json", read_switch, FIELD(json), NULL},
    {"max-peak", read_text, FIELD(max_peak), NULL},
    {"only", read_once, FIELD(only), "put commas between the names, and give just one --only"},
    {"options", read_switch, FIELD(options), NULL},
    {"passes", read_number, FIELD(passes), "--passes takes a number from 1 to 1000000, not "},
    {"peers", read_once, FIELD(peers), "put commas between the names, and give just one --peers"},
    {"plugin", read_another, FIELD(plugins), "there is no room for the plugin "},
    {"stacks", read_switch, FIELD(stacks), NULL},
    {"threads", read_switch, FIELD(threads), NULL},
    {"time-limit", read_number, FIELD(time_limit), "--time-limit takes a number of seconds from 1 to 1000000, not "},
    {"trace", read_text, FIELD(trace), NULL},
};

static void list_options(struct option options[WEIR_COUNT(flags) + 2])
{
    for (size_t index = 0; index < WEIR_COUNT(flags); index++) {
        int takes_value = flags[index].read == read_switch ? no_argument : required_argument;
        options[index] = (struct option){flags[index].name, takes_value, NULL, FIRST_FLAG + (int)index};
    }
    options[WEIR_COUNT(flags)] = (struct option){"help", no_argument, NULL, 'h'};
}

static bool takes(const subcommand *command, const struct flag *flag)
{
    char word[32];
    snprintf(word, sizeof word, " %s ", flag->name);
    return strstr(command->flags, word) != NULL;
}

static int run(const subcommand *command, int count, char **words)
{
    command_arguments arguments = {.passes = 1, .time_limit = DEFAULT_TIME_LIMIT};
    struct option options[WEIR_COUNT(flags) + 2] = {0};
    list_options(options);
    /* The flags after a program's name are its own. */
    const char *letters = command == &run_command ? "+:ho:" : ":ho:";
    for (int letter; (letter = getopt_long(count, words, letters, options, NULL)) != -1;) {
        if (letter == 'h') {
            print_help(command);
            return 0;
        }
        if (letter == '?' && optopt && strncmp(words[optind - 1], "--", 2) != 0)
            return reject(command, "unknown flag -", (char[]){(char)optopt, '\0'});
        if (letter == ':' || letter == '?')
            return reject(command, letter == ':' ? "a value must follow " : "unknown flag ", words[optind - 1]);
        const struct flag *flag = &flags[letter == 'o' ? 0 : letter - FIRST_FLAG];
        if (!takes(command, flag))
            return reject(command, "this command does not take --", flag->name);
        if (!flag->read(optarg, (char *)&arguments + flag->field))
            return reject(command, flag->refusal, flag->read == read_once ? "" : optarg);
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
