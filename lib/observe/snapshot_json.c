/* snapshot_json.c: a snapshot as one line of JSON. Its keys are for ever. */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/base/status.h"
#include "lib/observe/snapshot.h"

static void write_text_or_null(const char *text, FILE *out)
{
    if (text)
        weir_write_json_string(text, out);
    else
        fputs("null", out);
}

static void write_figures(const weir_figures *figures, FILE *out)
{
    for (weir_figure figure = 0; figure < WEIR_FIGURES; figure++)
        fprintf(out, "%s\"%s\":%" PRIu64, figure ? "," : "", weir_figure_table[figure].name, figures->of[figure]);
}

static void write_arena(const weir_arena_row *row, FILE *out)
{
    fputs("{\"name\":", out);
    write_text_or_null(row->name[0] ? row->name : NULL, out);
    fprintf(out, ",\"kind\":\"%s\",\"device\":", weir_kind_name(row->kind));
    if (row->kind == WEIR_HOST)
        fputs("null,", out);
    else
        fprintf(out, "%d,", row->device);
    write_figures(&row->figures, out);
    fputc('}', out);
}

void weir_snapshot_write_json(const weir_snapshot *snapshot, FILE *out)
{
    fprintf(out, "{\"pid\":%ld,\"exact\":%s,\"arenas\":[", snapshot->process, snapshot->exact ? "true" : "false");
    for (size_t index = 0; index < snapshot->arena_count; index++) {
        fputs(index ? "," : "", out);
        write_arena(&snapshot->arenas[index], out);
    }
    fputs("],\"kinds\":{", out);
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        fprintf(out, "%s\"%s\":{", kind == WEIR_HOST ? "" : ",", weir_kind_name(kind));
        write_figures(&snapshot->kinds[kind], out);
        fputc('}', out);
    }
    fputs("},\"labels\":[", out);
    for (size_t index = 0; index < snapshot->label_count; index++) {
        const weir_owner_row *row = &snapshot->labels[index];
        fprintf(out, "%s{\"label\":", index ? "," : "");
        write_text_or_null(row->label, out);
        if (row->owner) {
            fputs(",\"owner\":", out);
            weir_write_json_string(row->owner, out);
        }
        fprintf(out, ",\"kind\":\"%s\",\"live_bytes\":%" PRIu64 ",\"live_blocks\":%" PRIu64 "}",
                weir_kind_name(row->kind), row->bytes, row->blocks);
    }
    fputs("]}\n", out);
}
