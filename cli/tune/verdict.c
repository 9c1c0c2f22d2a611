#include "cli/tune/verdict.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/text.h"
#include "cli/tune/scopes.h"

/* Device memory matters most. */
static const weir_kind kinds[KIND_COUNT] = {WEIR_DEVICE, WEIR_MANAGED, WEIR_PINNED, WEIR_HOST};

/* A path that is safe in a comment and on a terminal. */
typedef struct {
    char text[512];
} shown_path;

static shown_path show_path(const char *path)
{
    shown_path shown;
    text_mend(shown.text, sizeof shown.text, path);
    return shown;
}

static bool is_chosen(const verdict *self, const char *name)
{
    return is_tuned_option(name) ||
           ((settings_name_is(name, "device.", ".limit") || settings_name_is(name, "", ".growth")) &&
            !json_equal(json_object_get(self->found.settings, name), json_object_get(self->job->present, name)));
}

static void print_row(FILE *to, const char *lead, const char *when, const trial_result *result, weir_kind kind,
                      uint64_t live)
{
    const figures *taken = &result->kinds[kind];
    char moved[48] = "";
    if (taken->moved_bytes > 0)
        snprintf(moved, sizeof moved, ", %s moved", describe_size(taken->moved_bytes).text);
    if (result->status != WEIR_OK)
        fprintf(to, "%s  %-6s  does not fit\n", lead, when);
    else
        fprintf(to, "%s  %-6s  %10s held (%.3f times live), driver allocations %" PRIu64 ", frees %" PRIu64 "%s\n",
                lead, when, describe_size(taken->peak_held_bytes).text, (double)taken->peak_held_bytes / (double)live,
                taken->driver_allocations, taken->driver_frees, moved);
}

/* Each line starts with `lead`. */
static void print_figures(const verdict *self, FILE *to, const char *lead)
{
    const tune_job *job = self->job;
    for (size_t index = 0; index < job->trace_count; index++) {
        for (const weir_kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
            uint64_t live = job->traces[index].peak_live_bytes[*kind];
            if (live == 0)
                continue;
            fprintf(to, "%s%s: %s of %s memory live at the peak\n", lead, show_path(job->paths[index]).text,
                    describe_size(live).text, command_kind_names[*kind]);
            print_row(to, lead, "before", &job->before[index], *kind, live);
            print_row(to, lead, "after", &self->after[index], *kind, live);
        }
    }
    if (self->smallest_device > 0)
        fprintf(to,
                "%sWith these options, the smallest device that fits has %" PRIu64
                " MiB free for weir.\n%sThe context, other libraries and any headroom need more.\n",
                lead, self->smallest_device >> 20, lead);
}

static const char *reason_for(const char *option, const char *value)
{
    if (strcmp(option, "limit") == 0)
        return "the capacity that was asked for";
    if (strcmp(option, "growth") == 0)
        return "idle pages are moved; needs CUDA, and rules out legacy IPC";
    if (strcmp(option, "initial") == 0)
        return strcmp(value, "0") == 0 ? "nothing is taken in advance" : "one segment, taken on first use";
    if (strcmp(option, "cache_limit") == 0)
        return strcmp(value, "unlimited") == 0 ? "idle memory is kept" : "idle segments beyond this go back";
    return "further segments are multiples of this";
}

/* Writes the section of the option `first`, and takes its options out of `left`. */
static void write_section(const verdict *self, FILE *to, json_t *left, const char *first)
{
    char section[128];
    int length = snprintf(section, sizeof section, "%.*s", (int)(strrchr(first, '.') - first), first);
    fprintf(to, "\n[%s]\n", section);
    const char *name;
    json_t *value;
    json_object_foreach(self->found.settings, name, value)
    {
        if (!is_chosen(self, name) || strrchr(name, '.') != name + length ||
            strncmp(name, section, (size_t)length) != 0)
            continue;
        const char *option = name + length + 1;
        const char *text = json_string_value(value);
        fprintf(to, "%s = %-*s # %s\n", option, 22 - (int)strlen(option), text, reason_for(option, text));
        json_object_del(left, name);
    }
}

/* A file's name can hold anything, so all but the plainest go between quotes, in which a quote is doubled. */
static void write_value(FILE *to, const char *text)
{
    bool is_plain = true;
    for (const char *at = text; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("%+-./_", *at);
    fputs(is_plain ? "" : "\"", to);
    for (; *text; text++)
        fprintf(to, "%s%c", *text == '"' ? "\"" : "", *text);
    fputs(is_plain ? "\n" : "\"\n", to);
}

void verdict_write_file(const verdict *self, FILE *to)
{
    fprintf(to, "# weir's options, tuned for %s by `weir tune`. To use them, name this file in WEIR_CONF_FILE.\n#\n",
            name_of_goal(self->job->goal));
    print_figures(self, to, "# ");

    const char *heading = "\n# Kept from the options that were in force.\n";
    const char *name;
    json_t *value;
    json_object_foreach(self->found.settings, name, value)
    {
        if (!is_chosen(self, name)) {
            fprintf(to, "%s%s = %s\n", heading, name, json_string_value(value));
            heading = "";
        }
    }
    json_object_foreach(self->carried, name, value)
    {
        fprintf(to, "%s%s = ", heading, name);
        write_value(to, json_string_value(value));
        heading = "";
    }
    json_t *left = json_copy(self->found.settings);
    json_object_foreach(self->found.settings, name, value)
    {
        if (is_chosen(self, name) && json_object_get(left, name))
            write_section(self, to, left, name);
    }
    json_decref(left);
}

static json_t *chosen_options(const verdict *self)
{
    json_t *chosen = json_object();
    const char *name;
    json_t *value;
    json_object_foreach(self->found.settings, name, value)
    {
        if (is_chosen(self, name))
            json_object_set(chosen, name, value);
    }
    return chosen;
}

void verdict_print_text(const verdict *self, const char *output)
{
    print_figures(self, stdout, "");
    printf("\nBest for %s of %zu candidates%s:\n", name_of_goal(self->job->goal), self->found.candidates,
           self->found.bounded ? ", which was as many as the bound on the search's work allowed" : "");
    json_t *chosen = chosen_options(self);
    const char *name;
    json_t *value;
    json_object_foreach(chosen, name, value)
    {
        printf("  %s = %s\n", name, json_string_value(value));
    }
    json_decref(chosen);
    printf("To use them, set WEIR_CONF_FILE=%s\n", show_path(output).text);
}

static json_t *describe_result(const trial_result *result, weir_kind kind)
{
    const figures *taken = &result->kinds[kind];
    if (result->status != WEIR_OK)
        return json_null();
    return json_pack("{sI sI sI sI}", "peak_held_bytes", (json_int_t)taken->peak_held_bytes, "driver_allocations",
                     (json_int_t)taken->driver_allocations, "driver_frees", (json_int_t)taken->driver_frees,
                     "moved_bytes", (json_int_t)taken->moved_bytes);
}

static json_t *size_or_null(uint64_t bytes)
{
    return bytes ? number_value(bytes) : json_null();
}

void verdict_print_json(const verdict *self)
{
    const tune_job *job = self->job;
    json_t *results = json_array();
    for (size_t index = 0; index < job->trace_count; index++) {
        for (const weir_kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
            uint64_t live = job->traces[index].peak_live_bytes[*kind];
            if (live > 0)
                json_array_append_new(results,
                                      json_pack("{so ss sI so so}", "trace", command_json_text(job->paths[index]),
                                                "kind", command_kind_names[*kind], "peak_live_bytes", (json_int_t)live,
                                                "before", describe_result(&job->before[index], *kind), "after",
                                                describe_result(&self->after[index], *kind)));
        }
    }
    command_print_json(json_pack(
        "{ss so so sI sb so so}", "goal", name_of_goal(job->goal), "capacity_bytes", size_or_null(job->capacity),
        "smallest_device_bytes", size_or_null(self->smallest_device), "candidates", (json_int_t)self->found.candidates,
        "search_bounded", self->found.bounded, "tuned_options", chosen_options(self), "results", results));
}
