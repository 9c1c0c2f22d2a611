/* command.h: what the subcommands share. Each returns the process's exit status. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weir/weir.h"

enum {
    EXIT_FAILED = 1,   /* The work could not be done: out of memory, a driver's failure, an overlap. */
    EXIT_BAD_INPUT = 2 /* The arguments, the options or a file are wrong. */
};

/* The step in which drivers hand out device memory. */
#define DRIVER_PAGE (UINT64_C(2) << 20)

enum {
    MOST_WORDS = 64,
    DEFAULT_TIME_LIMIT = 5
};

/* Values of --fit beside a number of sizes. */
#define FIT_SIZES_AUTO ((size_t)0)
#define FIT_SIZES_OFF (SIZE_MAX - 1)
#define FIT_SIZES_ALL SIZE_MAX

/* The values of a flag that may be repeated. */
typedef struct {
    char *words[MOST_WORDS];
    size_t count;
} word_list;

/* Flags that were not given are NULL, false or their default. */
typedef struct {
    const char *conf;
    const char *only;
    const char *trace;
    const char *output;
    const char *capacity;
    const char *goal;
    const char *peers;
    const char *against;
    const char *max_peak;
    word_list plugins;
    word_list apart;
    size_t passes;
    size_t at; /* A call, counted from 1. */
    size_t fit_sizes;
    size_t time_limit; /* In seconds. */
    bool allow_vmm;
    bool json;
    bool options;
    bool stacks;
    bool threads;
    char **files; /* Or a program and its arguments. */
    size_t file_count;
} command_arguments;

typedef struct {
    const char *name;
    int (*run)(const command_arguments *);
    const char *flags;  /* The long flags that it takes, each between spaces: " conf json ". */
    const char *wanted; /* What to ask for if no argument follows the flags, or NULL if none need. */
    size_t most_files;
    const char *usage;
    const char *help;
} subcommand;

extern const subcommand run_command;
extern const subcommand info_command;
extern const subcommand replay_command;
extern const subcommand report_command;
extern const subcommand tune_command;
extern const subcommand convert_command;
extern const subcommand bench_command;
extern const subcommand name_stacks_command;

#define CONF_HELP "  --conf STRING    options such as device.limit=8GiB; WEIR_CONF overrides them\n"
#define FIT_HELP "  --fit N|all|off  how many sizes of device to try for the fit (default: what is quick)\n"
#define JSON_HELP "  --json           prints the figures as JSON\n"

/* Prints "weir: " and a line on stderr, in place of any progress. The line is made by weir_format. */
void command_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints weir's last error, and returns the exit status that fits. */
int command_fail(weir_status status);

/* Prints one JSON value on a line of stdout, and releases it. */
struct json_t;
void command_print_json(struct json_t *value);

/* A file's name need not be UTF-8, as JSON must. Bytes that are not become '?'. */
struct json_t *command_json_text(const char *bytes);

/* A size that wrapped below zero can be past JSON's integers. It becomes the largest of them. */
struct json_t *number_value(uint64_t number);

/* Sets a variable of the environment to what command_join gives. */
void command_join_variable(const char *variable, const char *first, const char *separator, const char *second);

/* Add settings to the start of WEIR_CONF, or to its end, where nothing overrides them. NULL is none. */
void command_suggest_options(const char *settings);
void command_force_options(const char *settings);

/* Says what is wrong with --conf's settings, for which weir would blame WEIR_CONF once they are in it. */
bool command_can_suggest(const char *settings);

/* Restoring puts WEIR_CONF back as it was, and frees the copy. */
char *command_save_options(void);
void command_restore_options(char *saved);

/* As options, statistics and traces spell them. */
static const char *const command_kind_names[WEIR_PINNED + 1] = {
    [WEIR_HOST] = "host", [WEIR_DEVICE] = "device", [WEIR_MANAGED] = "managed", [WEIR_PINNED] = "pinned"};

/* Reads a flag's value as an option's size is read. False after a message. */
bool command_read_size(const char *flag, const char *text, uint64_t least, uint64_t *bytes);

/* Whether a trace of so many calls has that of --at. False after a message. */
bool command_has_call(const command_arguments *arguments, size_t call_count);

/* As command_read_size, and rounded down to 2 MiB. */
bool command_read_capacity(const char *text, uint64_t *bytes);

/* For the caller to free. Either part may be NULL or empty, and there is then no separator. */
char *command_join(const char *first, const char *separator, const char *second);

/* "1.5 GiB", for people to read. */
typedef struct {
    char text[24];
} size_text;

size_text describe_size(uint64_t bytes);
