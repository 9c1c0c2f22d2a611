/* convert.c: `weir convert`, and the command by which the library has stacks named. */
#include <fnmatch.h>
#include <string.h>

#include "cli/command.h"
#include "cli/convert/writers.h"
#include "cli/output.h"
#include "cli/symbols/resolver.h"
#include "cli/trace/csv.h"

static bool is_named(const command_arguments *arguments, const char *pattern)
{
    return fnmatch(pattern, arguments->output, FNM_CASEFOLD) == 0;
}

static int write_trace(const command_arguments *arguments, FILE *file, const trace *loaded)
{
    if (!command_has_call(arguments, loaded->call_count))
        return EXIT_BAD_INPUT;
    if (is_named(arguments, "*.pb.gz"))
        pprof_write(file, loaded, arguments->at);
    else if (is_named(arguments, "*.json"))
        perfetto_write(file, loaded);
    else if (is_named(arguments, "*.weir"))
        resolved_write(file, loaded);
    else
        csv_write(file, loaded);
    return 0;
}

static int convert(const command_arguments *arguments)
{
    output result;
    trace loaded;
    if (arguments->at && arguments->output && !is_named(arguments, "*.pb.gz")) {
        command_say("--at is for a profile, as in -o FILE.pb.gz");
        return EXIT_BAD_INPUT;
    }
    if (!output_open(&result, arguments))
        return EXIT_BAD_INPUT;
    stack_store stacks = stack_store_open();
    resolver *names = resolver_open(&stacks);
    int status = EXIT_BAD_INPUT;
    if (trace_read_with_stacks(arguments->files[0], &stacks, &loaded)) {
        resolver_print_notes(names);
        status = write_trace(arguments, result.file, &loaded);
        trace_release(&loaded);
    }
    resolver_close(names);
    stack_store_close(&stacks);
    return output_close(&result, status);
}

const subcommand convert_command = {
    .name = "convert",
    .run = convert,
    .flags = " at output ",
    .wanted = "name a trace",
    .most_files = 1,
    .usage = "weir convert TRACE [--at CALL] -o FILE.csv|FILE.weir|FILE.pb.gz|FILE.json",
    .help = "Writes a trace from weir, RMM, PyTorch, Umpire or hypre in the form that the file's name ends in.\n\n"
            "  -o FILE.csv      a table, which reads back as the same calls; so does any other name\n"
            "  -o FILE.weir     a trace whose stacks have their names, and so need no binaries\n"
            "  -o FILE.pb.gz    a profile for pprof, of the GPU's memory at its peak\n"
            "  -o FILE.json     a timeline for Perfetto\n"
            "  --at CALL        takes the profile after this call instead\n",
};

static int name_stacks(const command_arguments *arguments)
{
    trace question;
    stack_store stacks = stack_store_open();
    resolver *names = resolver_open(&stacks);
    bool read = arguments->file_count == 2 && trace_read_with_stacks(arguments->files[0], &stacks, &question);
    FILE *answer = read ? fopen(arguments->files[1], "ae") : NULL;
    for (size_t index = 0; answer && index < question.call_count; index++)
        fprintf(answer, "%s\n", stack_describe_owner(&stacks, trace_stack_of(&question, index), true).text);
    if (read)
        trace_release(&question);
    resolver_close(names);
    stack_store_close(&stacks);
    return answer && fclose(answer) == 0 ? 0 : EXIT_FAILED;
}

const subcommand name_stacks_command = {
    .name = "name-stacks",
    .run = name_stacks,
    .flags = "",
    .wanted = "name a trace",
    .most_files = 2,
    .usage = "weir name-stacks TRACE FILE",
    .help = "Adds a line to FILE with the owner of each call. It is for the library, and may change in any release.\n",
};
