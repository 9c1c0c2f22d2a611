/* report.c: `weir report`, which replays a trace with no GPU and writes a page about it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/replay/fit.h"
#include "cli/replay/player.h"
#include "cli/report/analysis.h"
#include "cli/report/page.h"
#include "cli/report/values.h"

enum {
    MOST_NAME_BYTES = 200,
    MOST_OPTION_BYTES = 2000
};

/* Half of the host backend's default capacity. */
#define LARGE_PEAK (UINT64_C(40) << 30)

static bool accepts(const char *conf)
{
    if (weir_init(conf) == WEIR_OK)
        return weir_shutdown() == WEIR_OK;
    fprintf(stderr, "weir: %s\n", weir_last_error());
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
    const char *slash = strrchr(arguments->files[0], '/');
    json_object_set_new(report, "trace_name", text_value(slash ? slash + 1 : arguments->files[0], MOST_NAME_BYTES));
    char *recorded = command_join(played->program_options, ",", played->options);
    weir_status status = weir_init(recorded);
    free(recorded);
    if (status != WEIR_OK) {
        fprintf(stderr, "weir: among the options that the trace recorded: %s\n", weir_last_error());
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
    status = analyse(played, conf, report);
    free(conf);
    if (status == WEIR_OK)
        add_fit(played, arguments->fit_sizes, report);
    return status == WEIR_OK ? 0 : command_fail(status);
}

static int run_report(const command_arguments *arguments)
{
    output page;
    trace played;
    bool writes_page = arguments->output || !arguments->json;
    if (!set_options(arguments) || (writes_page && !output_open(&page, arguments)))
        return EXIT_BAD_INPUT;
    json_t *report = json_object();
    int status = EXIT_BAD_INPUT;
    if (trace_read(arguments->files[0], &played)) {
        status = make_report(arguments, &played, report);
        trace_release(&played);
    }
    if (writes_page && status == 0)
        page_write(page.file, report);
    if (writes_page)
        status = output_close(&page, status);
    if (status == 0 && arguments->json) {
        analysis_drop_charts(report);
        command_print_json(json_incref(report));
    }
    json_decref(report);
    return status;
}

const subcommand report_command = {
    .name = "report",
    .run = run_report,
    .flags = " conf capacity fit json output ",
    .wanted = "name a trace",
    .most_files = 1,
    .usage = "weir report TRACE [--conf STRING] [--capacity SIZE] [--fit N|all|off] [--json] -o FILE.html",
    .help = "Replays a trace with no GPU, under the options and on the size of device that it recorded, and writes\n"
            "one page that shows where the memory went and what to do about it. A request that does not fit is\n"
            "explained on the page, and the exit status is still 0.\n\n"
            "  -o FILE.html     the page, which needs no network and no other file\n" CONF_HELP
            "  --capacity SIZE  replays on a device of this size\n" FIT_HELP
            "  --json           prints the page's figures and advice as JSON; -o is then optional\n",
};
