#include "cli/symbols/inlines.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"

enum {
    MOST_NESTING = 256
};

struct code_range {
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Die die;
    size_t unit;
};

/* The linker leaves the functions that it has dropped at address 0. */
static void add_ranges(code_ranges *list, Dwarf_Die *die, size_t unit)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start <= 1)
            continue;
        list->items = grow_array(list->items, list->count, sizeof *list->items);
        list->items[list->count++] = (code_range){start, end, *die, unit};
    }
}

static code_range *range_around(const code_ranges *list, Dwarf_Addr address)
{
    for (size_t index = 0; index < list->count; index++) {
        if (address >= list->items[index].start && address < list->items[index].end)
            return &list->items[index];
    }
    return NULL;
}

static void index_units(inline_index *self)
{
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(self->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        add_ranges(&self->units, &die, self->unit_count++);
    self->functions = zeroed_array(self->unit_count, sizeof *self->functions);
    self->units.is_made = true;
}

static void index_functions(code_ranges *list, Dwarf_Die *unit)
{
    Dwarf_Die path[MOST_NESTING];
    list->is_made = true;
    for (int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1; depth >= 0;) {
        if (dwarf_tag(&path[depth]) == DW_TAG_subprogram)
            add_ranges(list, &path[depth], 0);
        if (depth + 1 < MOST_NESTING && dwarf_child(&path[depth], &path[depth + 1]) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
}

/* Extends the chain, which starts with the function, by the calls that are inlined at the address. */
static size_t follow_inlines(Dwarf_Die *chain, size_t room, Dwarf_Addr address)
{
    size_t count = 1;
    Dwarf_Die scope;
    for (int missing = dwarf_child(&chain[0], &scope); !missing && count < room;) {
        int tag = dwarf_tag(&scope);
        if (tag == DW_TAG_subprogram || dwarf_haspc(&scope, address) <= 0) {
            missing = dwarf_siblingof(&scope, &scope);
            continue;
        }
        if (tag == DW_TAG_inlined_subroutine)
            chain[count++] = scope;
        missing = dwarf_child(&scope, &scope);
    }
    return count;
}

static const char *text_of(Dwarf_Die *die, unsigned attribute)
{
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){0}));
}

/* Only a mangled name has the namespace or the module. Any other is worse than the source's, as "solve_" is. */
static function_name name_of(Dwarf_Die *die, const char *symbol)
{
    const char *linked = text_of(die, DW_AT_linkage_name);
    const char *written = text_of(die, DW_AT_name);
    linked = linked ? linked : text_of(die, DW_AT_MIPS_linkage_name);
    linked = linked ? linked : symbol;
    function_name name = name_of_symbol(linked ? linked : "");
    if (written && !strstr(name.text, "::") && !(linked && strncmp(linked, "_Z", 2) == 0))
        snprintf(name.text, sizeof name.text, "%s", written);
    return name;
}

static void take_call_place(Dwarf_Die *call, source_frame *caller)
{
    Dwarf_Word file, line;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &(Dwarf_Attribute){0}), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &(Dwarf_Attribute){0}), &line) != 0 ||
        !dwarf_diecu(call, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return;
    const char *name = dwarf_filesrc(files, file, NULL, NULL);
    caller->file = name ? name : "";
    caller->line = name ? (int)line : 0;
}

size_t inline_index_look_up(inline_index *self, uint64_t address, const char *symbol, source_frame *frames, size_t room)
{
    Dwarf_Die chain[MOST_NESTING];
    if (self->dwarf && !self->units.is_made)
        index_units(self);
    address -= self->bias;
    code_range *unit = range_around(&self->units, address);
    if (!unit)
        return 0;
    if (!self->functions[unit->unit].is_made)
        index_functions(&self->functions[unit->unit], &unit->die);
    code_range *function = range_around(&self->functions[unit->unit], address);
    if (!function)
        return 0;
    chain[0] = function->die;
    size_t count = follow_inlines(chain, MOST_NESTING, address);
    size_t kept = count < room ? count : room;
    for (size_t index = 0; index < kept; index++) {
        size_t link = count - 1 - index;
        frames[index] = (source_frame){.function = name_of(&chain[link], link == 0 ? symbol : NULL), .file = ""};
        if (index > 0)
            take_call_place(&chain[link + 1], &frames[index]);
    }
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    if (file && dwarf_lineno(line, &frames[0].line) == 0)
        frames[0].file = file;
    return kept;
}

void inline_index_release(inline_index *self)
{
    for (size_t index = 0; index < self->unit_count; index++)
        free(self->functions[index].items);
    free(self->functions);
    free(self->units.items);
}
