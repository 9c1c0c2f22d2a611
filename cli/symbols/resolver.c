#include "cli/symbols/resolver.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/progress.h"
#include "cli/symbols/binary.h"
#include "cli/text.h"
#include "lib/base/escape.h"

enum {
    MOST_INLINED = 64
};

typedef struct {
    binary *file;
    binary_state state;
    char name[NAME_MAX + 1]; /* With no folder and no version. */
    bool is_foreign;
    bool is_vendors;
    bool is_system;
    bool is_noted;
    hash_table places; /* An index plus one, by offset. */
} known_module;

/* What one address stands for. */
typedef struct {
    uint32_t first; /* In the resolver's `frames`, innermost first. */
    uint32_t count;
    uint32_t foreign; /* How many of them end with the outermost that is weir's or the vendor's. */
    bool is_named;
    bool has_line;
    bool is_start;
} place;

struct resolver {
    stack_store *stacks;
    known_module *modules; /* As the store numbers them, with one for 0. */
    size_t module_count;
    place *places;
    size_t place_count;
    uint32_t *frames;
    size_t frame_count;
    text_list notes;
};

/* A trace may have been copied along with its binaries. */
static void open_file(known_module *known, const stack_module *module, const char *trace)
{
    char folder[PATH_MAX];
    char beside[2 * PATH_MAX];
    const char *slash = strrchr(module->path, '/');
    known->state = binary_open(module->path, module, &known->file);
    snprintf(folder, sizeof folder, "%s", trace);
    snprintf(beside, sizeof beside, "%s/%s", dirname(folder), slash ? slash + 1 : module->path);
    if (known->state != BINARY_OPEN && binary_open(beside, module, &known->file) == BINARY_OPEN)
        known->state = BINARY_OPEN;
}

static void meet_modules(resolver *self, const char *trace)
{
    for (; self->module_count <= self->stacks->module_keys.count; self->module_count++) {
        self->modules = grow_array(self->modules, self->module_count, sizeof *self->modules);
        known_module *known = &self->modules[self->module_count];
        *known = (known_module){.is_noted = self->module_count == 0};
        if (self->module_count == 0)
            continue;
        const stack_module *module = &self->stacks->modules[self->module_count - 1];
        const char *slash = strrchr(module->path, '/');
        snprintf(known->name, sizeof known->name, "%s", slash ? slash + 1 : module->path);
        char *version = strstr(known->name, ".so.");
        if (version)
            version[strlen(".so")] = '\0';
        known->is_foreign = module_is_foreign(module->path);
        known->is_vendors = module_is_vendors_library(module->path);
        known->is_system = module_is_system(module->path);
        known->is_noted = known->is_foreign || known->is_vendors || known->is_system;
        if (!known->is_foreign)
            open_file(known, module, trace);
    }
}

static void add_frame(resolver *self, place *to, uint32_t frame)
{
    self->frames = grow_array(self->frames, self->frame_count, sizeof frame);
    self->frames[self->frame_count++] = frame;
    to->count++;
}

static place look_up(resolver *self, stack_address address)
{
    source_frame found[MOST_INLINED];
    const known_module *known = &self->modules[address.module];
    size_t count = known->file ? binary_look_up(known->file, address.offset, found, MOST_INLINED) : 0;
    place made = {.first = (uint32_t)self->frame_count, .is_named = count > 0, .is_start = known->is_system};
    for (const source_frame *frame = found; frame < found + count; frame++) {
        const char *name = frame->function.text;
        const char *file = frame->line > 0 ? frame->file : known->name;
        add_frame(self, &made,
                  stack_add_frame(self->stacks, name, file, frame->line > 0 ? (uint64_t)frame->line : 0,
                                  name_passes_on(name)));
        made.foreign = frame->is_weirs || name_is_foreign(name) ? made.count : made.foreign;
        made.has_line |= frame->line > 0;
        made.is_start |= strcmp(name, "_start") == 0;
    }
    if (count == 0)
        add_frame(self, &made, stack_add_address(self->stacks, address));
    made.foreign = known->is_foreign ? made.count : made.foreign;
    return made;
}

static place place_of(resolver *self, stack_address address)
{
    hash_table *known = &self->modules[address.module].places;
    uint64_t found = table_get(known, address.offset);
    if (!found) {
        place made = look_up(self, address);
        self->places = grow_array(self->places, self->place_count, sizeof made);
        self->places[self->place_count++] = made;
        table_set(known, address.offset, found = self->place_count);
    }
    return self->places[found - 1];
}

static void note_lack(resolver *self, uint32_t module, place shown)
{
    char note[PATH_MAX + 200];
    known_module *known = &self->modules[module];
    if (known->is_noted || shown.has_line)
        return;
    const char *lack = known->state == BINARY_MISSING ? "is missing, so its frames are offsets; put it beside the trace"
                       : known->state == BINARY_CHANGED
                           ? "has changed since the run, so its frames are offsets; put the old one beside the trace"
                       : shown.is_named ? "has code with no debugging information, whose frames have no lines"
                                        : "is stripped, so some of its frames are offsets";
    snprintf(note, sizeof note, "%s %s", self->stacks->modules[module - 1].path, lack);
    text_mend(note, sizeof note, note);
    text_list_add(&self->notes, note);
    known->is_noted = !shown.is_named;
}

/* A nameless frame may be the vendor's too, if one that is known to be comes after it. */
static size_t first_of_the_program(const place *places, size_t count)
{
    size_t first = 0;
    for (size_t index = 0; index < count; index++) {
        if (places[index].foreign == places[index].count)
            first = index + 1;
        else if (places[index].is_named)
            return places[index].foreign > 0 ? index : first;
    }
    return first;
}

/* The entry point of a stripped program is the nameless frame that calls the C library. */
static size_t end_of_the_program(const place *places, size_t first, size_t count)
{
    if (count > first + 2 && !places[count - 1].is_named && places[count - 2].is_start)
        count--;
    while (count > first + 1 && places[count - 1].is_start)
        count--;
    return count;
}

static uint32_t resolve(void *data, const stack_address *addresses, size_t count, const char *trace)
{
    resolver *self = data;
    place *places = resize_array(NULL, count, sizeof *places);
    meet_modules(self, trace);
    for (size_t index = 0; index < count; index++)
        places[index] = place_of(self, addresses[index]);
    size_t first = first_of_the_program(places, count);
    size_t end = end_of_the_program(places, first, count);
    uint32_t stack = 0;
    for (size_t index = end; index-- > first;) {
        if (index + 1 < end && self->modules[addresses[index].module].is_vendors &&
            self->modules[addresses[index + 1].module].is_vendors)
            continue;
        note_lack(self, addresses[index].module, places[index]);
        for (uint32_t frame = places[index].count; frame-- > (index == first ? places[index].foreign : 0);)
            stack = stack_push(self->stacks, stack, self->frames[places[index].first + frame]);
    }
    free(places);
    return stack;
}

resolver *resolver_open(stack_store *stacks)
{
    resolver *self = zeroed_array(1, sizeof *self);
    unsetenv("DEBUGINFOD_URLS"); /* Or elfutils would ask a server about each of the program's build ids. */
    self->stacks = stacks;
    stacks->resolve = resolve;
    stacks->resolver = self;
    return self;
}

void resolver_close(resolver *self)
{
    self->stacks->resolve = NULL;
    for (size_t index = 0; index < self->module_count; index++) {
        binary_close(self->modules[index].file);
        table_release(&self->modules[index].places);
    }
    text_list_release(&self->notes);
    free(self->modules);
    free(self->places);
    free(self->frames);
    free(self);
}

const text_list *resolver_notes(const resolver *self)
{
    return &self->notes;
}

void resolver_print_notes(const resolver *self)
{
    progress_clear();
    for (size_t index = 0; index < self->notes.count; index++) {
        fputs("weir: ", stderr);
        weir_write_escaped(self->notes.texts[index], stderr);
        fputc('\n', stderr);
    }
}
