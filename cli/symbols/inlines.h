/* inlines.h: finds the functions, files and lines of an address in DWARF.
 *
 * elfutils' own search needs a table that Clang leaves out, and misses functions that are nested in others, as lambdas
 * and Fortran's contained procedures are. So this indexes the units, and a unit's functions when it is first asked. */
#pragma once

#include <elfutils/libdw.h>

#include "cli/symbols/binary.h"

typedef struct code_range code_range;

typedef struct {
    code_range *items;
    size_t count;
    bool is_made;
} code_ranges;

/* It starts as zeroes but for the first two. */
typedef struct {
    Dwarf *dwarf; /* May be NULL. */
    Dwarf_Addr bias;
    code_ranges units;
    code_ranges *functions; /* For each unit. */
    size_t unit_count;
} inline_index;

/* As binary_look_up. `symbol` is the name that the symbol table has for the address, or NULL. */
size_t inline_index_look_up(inline_index *self, uint64_t address, const char *symbol, source_frame *frames,
                            size_t room);
void inline_index_release(inline_index *self);
