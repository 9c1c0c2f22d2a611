/* convert.c: `weir convert`. */
#include "cli/command.h"
#include "cli/output.h"
#include "cli/trace/csv.h"

static int convert(const command_arguments *arguments)
{
    output result;
    trace loaded;
    if (!output_open(&result, arguments))
        return EXIT_BAD_INPUT;
    if (!trace_read(arguments->files[0], &loaded))
        return output_close(&result, EXIT_BAD_INPUT);
    csv_write(result.file, &loaded);
    trace_release(&loaded);
    return output_close(&result, 0);
}

const subcommand convert_command = {
    .name = "convert",
    .run = convert,
    .flags = " output ",
    .wanted = "name a trace",
    .most_files = 1,
    .usage = "weir convert TRACE -o FILE.csv",
    .help = "Writes a trace from weir, RMM, PyTorch, Umpire or hypre as a CSV, which reads back as the same calls.\n\n"
            "  -o, --output FILE  the file to write\n",
};
