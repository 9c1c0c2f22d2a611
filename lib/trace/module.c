#include "lib/trace/module.h"

#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "weir/trace.h"

#define DELETED " (deleted)"

typedef struct {
    uint64_t start;
    uint64_t bytes;
    uint64_t shift; /* Takes an address to its placed form. */
} mapping;

static weir_module *modules[WEIR_MAX_MODULES + 1];
static size_t module_count;

/* They are true while nothing has been unloaded, since another library may then take the addresses. */
static mapping mappings[WEIR_MAX_MODULES];
static size_t mapping_count;
static unsigned long long unloads;

typedef struct {
    uint64_t address;
    mapping found;
    uint64_t bias;
    char path[WEIR_TRACE_MAX_TEXT + 1];
    char build_id[sizeof modules[0]->build_id];
} search;

static void read_build_id(const struct dl_phdr_info *object, const ElfW(Phdr) * notes, search *self)
{
    size_t unit = notes->p_align == 8 ? 8 : 4;
    const unsigned char *start = (const unsigned char *)(object->dlpi_addr + notes->p_vaddr);
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)(start + at);
        size_t bytes = weir_round_up(at + sizeof *note + note->n_namesz, unit);
        at = weir_round_up(bytes + note->n_descsz, unit);
        if (at > weir_round_up(notes->p_memsz, unit) || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != 4 ||
            memcmp(note + 1, "GNU", 4) != 0 || 2 * (size_t)note->n_descsz >= sizeof self->build_id)
            continue;
        for (size_t index = 0; index < note->n_descsz; index++)
            snprintf(self->build_id + 2 * index, 3, "%02x", start[bytes + index]);
    }
}

static int look_in(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    search *self = data;
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < end; part++) {
        if (part->p_type == PT_LOAD && self->address - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            self->found = (mapping){.start = object->dlpi_addr + part->p_vaddr, .bytes = part->p_memsz};
    }
    if (self->found.bytes == 0)
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < end; part++) {
        if (part->p_type == PT_NOTE)
            read_build_id(object, part, self);
    }
    self->bias = object->dlpi_addr;
    snprintf(self->path, sizeof self->path, "%s", object->dlpi_name);
    return 1;
}

/* The loader's name may be relative or empty, and only the kernel knows if the file has been replaced since. True if
 * the path still leads to what is mapped. */
static bool ask_kernel_for_path(search *self)
{
    char line[sizeof self->path + 128];
    bool is_there = false;
    FILE *maps = fopen("/proc/self/maps", "re");
    while (maps && fgets(line, sizeof line, maps)) {
        char *at;
        uint64_t start = strtoull(line, &at, 16);
        if (*at != '-' || self->address < start || self->address >= strtoull(at + 1, &at, 16))
            continue;
        char *path = strchr(at, '/');
        if (path) {
            char *mark = strstr(path, DELETED "\n");
            is_there = !mark;
            snprintf(self->path, sizeof self->path, "%.*s", (int)(mark ? (size_t)(mark - path) : strcspn(path, "\n")),
                     path);
        }
        break;
    }
    if (maps)
        fclose(maps);
    return is_there;
}

static bool are_same(const weir_module *a, const weir_module *b)
{
    return strcmp(a->path, b->path) == 0 && strcmp(a->build_id, b->build_id) == 0 && a->file_bytes == b->file_bytes &&
           a->file_nanoseconds == b->file_nanoseconds;
}

static uint64_t find_module(search *self)
{
    struct stat facts;
    bool is_there = ask_kernel_for_path(self);
    weir_module *made = calloc(1, sizeof *made + strlen(self->path) + 1);
    if (!made)
        return 0;
    memcpy(made->path, self->path, strlen(self->path));
    memcpy(made->build_id, self->build_id, sizeof made->build_id);
    if (!made->build_id[0] && is_there && stat(made->path, &facts) == 0) {
        made->file_bytes = (uint64_t)facts.st_size;
        made->file_nanoseconds = (uint64_t)facts.st_mtim.tv_sec * 1000000000 + (uint64_t)facts.st_mtim.tv_nsec;
    }
    size_t id = 1;
    while (id <= module_count && !are_same(modules[id], made))
        id++;
    if (id > module_count && id <= WEIR_MAX_MODULES)
        modules[module_count = id] = made;
    else
        free(made);
    return id <= module_count ? id : 0;
}

static WEIR_NOINLINE mapping add_mapping(uint64_t address)
{
    int cancel_state;
    search self = {.address = address};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    uint64_t id = mapping_count < WEIR_MAX_MODULES && dl_iterate_phdr(look_in, &self) ? find_module(&self) : 0;
    pthread_setcancelstate(cancel_state, NULL);
    if (id == 0)
        return (mapping){.shift = weir_offset_of(address) - address};
    self.found.shift = (id << WEIR_OFFSET_BITS) - self.bias;
    return mappings[mapping_count++] = self.found;
}

static mapping find_mapping(uint64_t address)
{
    for (size_t index = 0; index < mapping_count; index++) {
        if (address - mappings[index].start < mappings[index].bytes)
            return mappings[index];
    }
    return add_mapping(address);
}

static int notice_unloads(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    mapping_count = object->dlpi_subs == unloads ? mapping_count : 0;
    unloads = object->dlpi_subs;
    return 1;
}

void weir_modules_place(uint64_t *addresses, size_t count)
{
    mapping last = {0};
    dl_iterate_phdr(notice_unloads, NULL);
    for (size_t index = 0; index < count; index++) {
        if (addresses[index] - last.start >= last.bytes)
            last = find_mapping(addresses[index]);
        addresses[index] += last.shift;
    }
}

weir_module *weir_module_of(uint64_t placed)
{
    return modules[placed >> WEIR_OFFSET_BITS];
}
