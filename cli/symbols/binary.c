#include "cli/symbols/binary.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/support.h"
#include "cli/symbols/inlines.h"

typedef struct {
    uint64_t start;
    uint64_t bytes;
    const char *name;
    bool is_local;
    bool is_weirs;
} symbol;

struct binary {
    Dwfl *session;
    Dwfl_Module *module;
    symbol *symbols; /* By address. elfutils would search them one by one. */
    size_t symbol_count;
    inline_index inlines;
};

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bytes;
    GElf_Addr place;
    int count = dwfl_module_build_id(module, &bytes, &place);
    bool same = count > 0 && strlen(wanted) == 2 * (size_t)count;
    for (size_t index = 0; same && index < (size_t)count; index++) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", bytes[index]);
        same = memcmp(digits, wanted + 2 * index, 2) == 0;
    }
    return same;
}

/* Of several names for one address, the best comes last. */
static int by_address(const void *first, const void *second)
{
    const symbol *a = first, *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->is_local != b->is_local ? b->is_local - a->is_local : strcmp(a->name, b->name);
}

/* An object's local symbols follow its name. lib/base/common.h leaves a mark among those of weir's. */
static void read_symbols(binary *self)
{
    int count = dwfl_module_getsymtab(self->module);
    size_t object_start = 0;
    bool is_weirs = false;
    for (int index = 1; index < count; index++) {
        GElf_Sym entry;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(self->module, index, &entry, &address, NULL, NULL, NULL);
        bool is_local = name && GELF_ST_BIND(entry.st_info) == STB_LOCAL;
        if (!is_local || GELF_ST_TYPE(entry.st_info) == STT_FILE) {
            object_start = self->symbol_count;
            is_weirs = false;
        } else if (strcmp(name, "weir_own_object") == 0) {
            for (is_weirs = true; object_start < self->symbol_count; object_start++)
                self->symbols[object_start].is_weirs = true;
        }
        if (name && *name && GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_size > 0 &&
            entry.st_shndx != SHN_UNDEF) {
            self->symbols = grow_array(self->symbols, self->symbol_count, sizeof(symbol));
            self->symbols[self->symbol_count++] = (symbol){address, entry.st_size, name, is_local, is_weirs};
        }
    }
    if (self->symbols)
        qsort(self->symbols, self->symbol_count, sizeof(symbol), by_address);
}

binary_state binary_open(const char *path, const stack_module *wanted, binary **opened)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    struct stat facts;
    /* A trace may name anything, and merely opening a device can do something. */
    int file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return BINARY_MISSING;
    binary *self = zeroed_array(1, sizeof *self);
    self->session = dwfl_begin(&callbacks);
    self->module = dwfl_report_elf(self->session, path, path, file, 0, true);
    dwfl_report_end(self->session, NULL, NULL);
    if (!self->module)
        close(file);
    uint64_t nanoseconds = (uint64_t)facts.st_mtim.tv_sec * 1000000000 + (uint64_t)facts.st_mtim.tv_nsec;
    if (!self->module || !(*wanted->build_id ? has_build_id(self->module, wanted->build_id)
                                             : wanted->file_bytes == (uint64_t)facts.st_size &&
                                                   wanted->file_nanoseconds == nanoseconds)) {
        binary_close(self);
        return BINARY_CHANGED;
    }
    read_symbols(self);
    self->inlines.dwarf = dwfl_module_getdwarf(self->module, &self->inlines.bias);
    *opened = self;
    return BINARY_OPEN;
}

void binary_close(binary *self)
{
    if (!self)
        return;
    inline_index_release(&self->inlines);
    dwfl_end(self->session);
    free(self->symbols);
    free(self);
}

/* The nearest symbol is not enough, since a stripped function would then pass for the one before it. */
static const symbol *symbol_around(const binary *self, uint64_t address)
{
    size_t low = 0;
    for (size_t high = self->symbol_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->symbols[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address - self->symbols[low - 1].start < self->symbols[low - 1].bytes ? &self->symbols[low - 1]
                                                                                            : NULL;
}

size_t binary_look_up(binary *self, uint64_t address, source_frame *frames, size_t room)
{
    const symbol *found = symbol_around(self, address);
    size_t count = inline_index_look_up(&self->inlines, address, found ? found->name : NULL, frames, room);
    if (count == 0 && found)
        frames[count++] = (source_frame){.function = name_of_symbol(found->name), .file = ""};
    for (size_t index = 0; index < count; index++)
        frames[index].is_weirs = found && found->is_weirs;
    return count;
}
