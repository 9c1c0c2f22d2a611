#include "lib/observe/owners.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/escape.h"
#include "lib/base/pages.h"
#include "lib/base/sort.h"
#include "lib/base/status.h"
#include "lib/base/utf8.h"
#include "lib/trace/label.h"
#include "lib/trace/naming.h"

enum {
    LARGEST_OWNERS = 3
};

size_t weir_owners_list(weir_kind kind, uint32_t labels, weir_owner_row *rows)
{
    size_t count = 0;
    for (uint32_t id = 1; id <= labels; id++) {
        weir_label_usage live = weir_label_live(id, kind);
        const char *text = weir_label_text(id);
        if (live.blocks > 0)
            rows[count++] =
                (weir_owner_row){*text ? text : NULL, NULL, weir_label_stack(id), kind, live.bytes, live.blocks};
    }
    return count;
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_names(const void *first, const void *second)
{
    const weir_owner_row *a = first;
    const weir_owner_row *b = second;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    int order = compare_texts(a->label, b->label);
    return order ? order : compare_texts(a->owner, b->owner);
}

static int compare_sizes(const void *first, const void *second)
{
    const weir_owner_row *a = first;
    const weir_owner_row *b = second;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return compare_names(a, b);
}

static void name(weir_owner_row *rows, size_t count)
{
    uint32_t *stacks = count ? weir_pages_map(count * sizeof *stacks) : NULL;
    if (!stacks)
        return;
    for (size_t index = 0; index < count; index++)
        stacks[index] = rows[index].stack;
    weir_stacks_name(stacks, count);
    for (size_t index = 0; index < count; index++)
        rows[index].owner = weir_stack_owner(rows[index].stack);
    weir_pages_unmap(stacks, count * sizeof *stacks);
}

/* "a/b" pushed whole, and "b" pushed within "a", are two labels with one text. Stacks may differ only further out. */
size_t weir_owners_rank(weir_owner_row *rows, size_t count)
{
    size_t kept = 0;
    name(rows, count);
    weir_sort(rows, count, sizeof *rows, compare_names);
    for (size_t index = 0; index < count; index++) {
        if (kept > 0 && compare_names(&rows[kept - 1], &rows[index]) == 0) {
            rows[kept - 1].bytes += rows[index].bytes;
            rows[kept - 1].blocks += rows[index].blocks;
        } else {
            rows[kept++] = rows[index];
        }
    }
    weir_sort(rows, kept, sizeof *rows, compare_sizes);
    return kept;
}

void weir_owner_write(const weir_owner_row *row, FILE *out)
{
    weir_write_escaped(row->label ? row->label : row->owner ? "" : "(no label)", out);
    fputs(row->label && row->owner ? ": " : "", out);
    weir_write_escaped(row->owner ? row->owner : "", out);
}

void weir_owners_describe_largest(weir_kind kind, char *text, size_t room)
{
    uint32_t labels = weir_label_count();
    weir_owner_row *rows = labels ? weir_pages_map(labels * sizeof *rows) : NULL;
    size_t count = rows ? weir_owners_rank(rows, weir_owners_list(kind, labels, rows)) : 0;
    FILE *out = count ? fmemopen(memset(text, 0, room), room - 1, "w") : NULL;
    *text = '\0';
    if (out) {
        fprintf(out, "\n  The largest owners of %s memory:", weir_kind_name(kind));
        for (const weir_owner_row *row = rows; row < rows + weir_min(count, LARGEST_OWNERS); row++) {
            fprintf(out, "\n  %11s in %" PRIu64 " block%s: ", weir_describe_size(row->bytes).text, row->blocks,
                    row->blocks == 1 ? "" : "s");
            weir_owner_write(row, out);
        }
        fclose(out);
        text[weir_utf8_whole_length(text, strlen(text))] = '\0';
    }
    if (rows)
        weir_pages_unmap(rows, labels * sizeof *rows);
}
