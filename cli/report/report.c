/* report.c: `weir report`, which replays a trace with no GPU and writes a page about it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/replay/fit.h"
#include "cli/replay/player.h"
#include "cli/report/analysis.h"
#include "cli/report/change.h"
#include "cli/report/page.h"
#include "cli/symbols/resolver.h"

enum {
    MOST_NOTES = 50,
    MOST_NOTE_BYTES = 400,
    MOST_OPTION_BYTES = 2000
};

/* Half of the host backend's default capacity. */
#define LARGE_PEAK (UINT64_C(40) << 30)

static bool accepts(const char *conf)
{
    if (weir_init(conf) == WEIR_OK)
        return weir_shutdown() == WEIR_OK;
    command_say("%s", weir_last_error());
    return false;
}

static bool force_capacity(const char *size)
{
    char setting[64];
    uint64_t bytes;
    if (!command_read_capacity(size, &bytes))
        return false;
    snprintf(setting, sizeof setting, "device.headroom=0,emulate.capacity=%" PRIu64, bytes);
    command_force_options(setting);
    return true;
}

/* The trace's options take the program's place. --conf must beat even those for one device, so it joins WEIR_CONF. */
static bool set_options(const command_arguments *arguments)
{
    command_force_options("backend=host,init=lazy");
    if (!accepts(arguments->conf))
        return false;
    command_suggest_options(arguments->conf);
    return !arguments->capacity || force_capacity(arguments->capacity);
}

/* These two need weir started. */
static bool capacity_is_given(const trace *played)
{
    weir_option_attributes option = {.struct_size = sizeof option};
    bool given = weir_option_info("emulate.capacity", &option) == WEIR_OK && strcmp(option.source, "default") != 0;
    for (int device = 0; device < played->device_count; device++)
        given |= played->device_bytes[device] > 0;
    return given;
}

static json_t *changed_options(void)
{
    char text[MOST_OPTION_BYTES + 2] = "";
    size_t length = 0;
    const char *name;
    for (size_t index = 0; length < sizeof text && (name = weir_option_name(index)); index++) {
        weir_option_attributes option = {.struct_size = sizeof option};
        bool is_the_replays = strcmp(name, "backend") == 0 || strncmp(name, "emulate.", strlen("emulate.")) == 0;
        bool is_for_one = strchr(name, '.') != strrchr(name, '.');
        if (!is_the_replays && weir_option_info(name, &option) == WEIR_OK &&
            (is_for_one || strcmp(option.value, option.default_value) != 0))
            length +=
                (size_t)snprintf(text + length, sizeof text - length, "%s%s=%s", length ? "," : "", name, option.value);
    }
    return text_value(text, MOST_OPTION_BYTES);
}

static void add_fit(const trace *played, size_t sizes, json_t *report)
{
    fit found = fit_find(played, played->options, sizes);
    fit_text words = fit_describe(&found, played);
    fit_add_json(&found, report);
    json_object_set_new(report, "need_text", text_value(words.need, sizeof words.need));
    json_object_set_new(report, "fit_text", text_value(words.fit, sizeof words.fit));
}

static int make_report(const command_arguments *arguments, const trace *played, json_t *report)
{
    char *recorded = command_join(played->program_options, ",", played->options);
    weir_status status = weir_init(recorded);
    free(recorded);
    if (status != WEIR_OK) {
        command_say("among the options that the trace recorded: %s", weir_last_error());
        return EXIT_BAD_INPUT;
    }
    json_object_set_new(report, "conf", changed_options());
    bool assumed = !capacity_is_given(played);
    weir_shutdown();
    json_object_set_new(report, "capacity_assumed", json_boolean(assumed));
    char *timeless = player_timeless_options(played->options);
    command_force_options(timeless);
    free(timeless);
    /* A run that fitted its device must not fail for want of room on the default one. */
    bool outgrows_default = assumed && played->peak_live_bytes[WEIR_DEVICE] > LARGE_PEAK;
    char *conf = command_join(outgrows_default ? "emulate.capacity=1TiB" : NULL, ",", played->options);
    status = analyse(played, conf, arguments->at, report);
    free(conf);
    if (status == WEIR_OK)
        add_fit(played, arguments->fit_sizes, report);
    return status == WEIR_OK ? 0 : command_fail(status);
}

/* The traces that the command names, with their stacks in one store. */
typedef struct {
    stack_store stacks;
    resolver *names;
    site_table table;
    rank_list old;
    rank_list ranks;
} reading;

static bool read_traces(reading *self, const command_arguments *arguments)
{
    *self = (reading){.stacks = stack_store_open(), .old.table = &self->table, .ranks.table = &self->table};
    self->names = resolver_open(&self->stacks);
    self->table = site_table_open(&self->stacks);
    if (arguments->against && !ranks_read(&self->old, (char *[]){(char *)arguments->against}, 1))
        return false;
    trace_release(&self->old.fullest_trace);
    if (!ranks_read(&self->ranks, arguments->files, arguments->file_count))
        return false;
    resolver_print_notes(self->names);
    return command_has_call(arguments, self->ranks.fullest_trace.call_count);
}

static void release_reading(reading *self)
{
    ranks_release(&self->ranks);
    ranks_release(&self->old);
    site_table_close(&self->table);
    resolver_close(self->names);
    stack_store_close(&self->stacks);
}

static json_t *begin_report(const reading *self, const command_arguments *arguments)
{
    const rank_summary *fullest = self->ranks.fullest;
    const text_list *notes = resolver_notes(self->names);
    json_t *report = json_pack("{so so s[]}", "trace_name", trace_name_value(fullest->path), "gpu_peak_live_bytes",
                               number_value(fullest->peak.bytes), "notes");
    for (size_t index = 0; index < notes->count && index < MOST_NOTES; index++)
        json_array_append_new(json_object_get(report, "notes"), text_value(notes->texts[index], MOST_NOTE_BYTES));
    if (arguments->at)
        json_object_set_new(report, "at", number_value(arguments->at));
    if (self->ranks.count > 1)
        ranks_add_json(&self->ranks, report);
    if (arguments->against)
        json_object_set_new(report, "against", change_between(&self->table, self->old.fullest, fullest));
    return report;
}

/* A run that was cut off may have stopped short of its peak, and an empty one was not intercepted. */
static int judge_peak(const rank_list *ranks, uint64_t most)
{
    const rank_summary *fullest = ranks->fullest;
    if (fullest->peak.bytes > most) {
        command_say("%s: the live peak of %s (%" PRIu64 " bytes) passes --max-peak %s", fullest->path,
                    precise_size(fullest->peak.bytes).text, fullest->peak.bytes, precise_size(most).text);
        return EXIT_FAILED;
    }
    for (const rank_summary *rank = ranks->ranks; rank < ranks->ranks + ranks->count; rank++) {
        const char *doubt = rank->facts.cut_off ? "is cut off" : rank->peak.bytes == 0 ? "has no allocation" : NULL;
        if (doubt) {
            command_say("%s %s, so --max-peak cannot be checked", rank->path, doubt);
            return EXIT_FAILED;
        }
    }
    return 0;
}

static void print_findings(const command_arguments *arguments, json_t *report, uint64_t peak_bytes)
{
    bool page_has_stdout =
        arguments->output && (!strcmp(arguments->output, "-") || !strcmp(arguments->output, "/dev/stdout"));
    if (arguments->json) {
        analysis_drop_charts(report);
        command_print_json(json_incref(report));
    } else if (arguments->against && !page_has_stdout) {
        change_print(json_object_get(report, "against"), peak_bytes, stdout);
    }
    fflush(stdout);
}

static int run_report(const command_arguments *arguments)
{
    output page;
    reading read;
    uint64_t most = UINT64_MAX;
    bool writes_page = arguments->output || !(arguments->json || arguments->against || arguments->max_peak);
    if ((arguments->max_peak && !command_read_size("--max-peak", arguments->max_peak, 1, &most)) ||
        !set_options(arguments) || (writes_page && !output_open(&page, arguments)))
        return EXIT_BAD_INPUT;
    json_t *report = read_traces(&read, arguments) ? begin_report(&read, arguments) : NULL;
    int status = report ? 0 : EXIT_BAD_INPUT;
    if (report && arguments->max_peak)
        json_object_set_new(report, "max_peak_bytes", number_value(most));
    if (report && (writes_page || arguments->json))
        status = make_report(arguments, &read.ranks.fullest_trace, report);
    if (writes_page && status == 0)
        page_write(page.file, report);
    if (writes_page)
        status = output_close(&page, status);
    if (report && status == 0)
        print_findings(arguments, report, read.ranks.fullest->peak.bytes);
    if (report && status == 0 && arguments->max_peak)
        status = judge_peak(&read.ranks, most);
    json_decref(report);
    release_reading(&read);
    return status;
}

const subcommand report_command = {
    .name = "report",
    .run = run_report,
    .flags = " against at conf capacity fit json max-peak output ",
    .wanted = "name a trace",
    .most_files = SIZE_MAX,
    .usage = "weir report TRACE... [--against OLD] [--max-peak SIZE] [--at CALL] [--conf STRING] [--capacity SIZE] "
             "[--fit N|all|off] [--json] [-o FILE.html]",
    .help = "Replays a trace with no GPU, under the options and on the size of device that it recorded, and writes\n"
            "one page that shows where the memory went and what to do about it. A request that does not fit is\n"
            "explained on the page, and the exit status is still 0. Several traces are the ranks of one job: the\n"
            "page compares them, and goes on with the fullest.\n\n"
            "  -o FILE.html     the page, which needs no network and no other file\n"
            "  --against OLD    prints which owners grew since that trace; -o is then optional\n"
            "  --max-peak SIZE  exits with status 1 if a trace has more GPU memory live; -o is then optional\n"
            "  --at CALL        opens the flame graph after this call\n" CONF_HELP
            "  --capacity SIZE  replays on a device of this size\n" FIT_HELP
            "  --json           prints the page's figures and advice as JSON; -o is then optional\n",
};
