#include "preload/linkage.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/call.h"

#define LIBRARY "libweir.so"

_Atomic(const weir_entry_points *) preload_found_weir;
atomic_bool preload_weir_was_looked_up;

static const weir_entry_points *search_notes(const char *notes, size_t bytes, size_t unit)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= bytes;) {
        ElfW(Nhdr) header;
        memcpy(&header, notes + at, sizeof header);
        const char *name = notes + at + sizeof header;
        size_t descriptor = preload_round_up(at + sizeof header + header.n_namesz, unit);
        at = preload_round_up(descriptor + header.n_descsz, unit);
        if (at <= bytes && header.n_type == WEIR_NOTE_TYPE && header.n_namesz == sizeof WEIR_NOTE_NAME &&
            header.n_descsz == sizeof(int32_t) && memcmp(name, WEIR_NOTE_NAME, sizeof WEIR_NOTE_NAME) == 0) {
            int32_t distance;
            memcpy(&distance, notes + descriptor, sizeof distance);
            return (const weir_entry_points *)((uintptr_t)notes + descriptor + (uintptr_t)(intptr_t)distance);
        }
    }
    return NULL;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *result)
{
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        if (part->p_type != PT_NOTE)
            continue;
        const weir_entry_points *found =
            search_notes((const char *)(object->dlpi_addr + part->p_vaddr), part->p_memsz, part->p_align == 8 ? 8 : 4);
        /* A copy older than the preload is passed over. Two sets of arenas waste memory, but do no harm. */
        if (found && found->struct_size >= sizeof *found) {
            *(const weir_entry_points **)result = found;
            return 1;
        }
    }
    return 0;
}

const weir_entry_points *preload_find_weir(void)
{
    const weir_entry_points *weir = NULL;
    dl_iterate_phdr(search_object, &weir);
    if (!weir) {
        fputs("weir: libweir.so is older than libweir_preload.so; install the two together\n", stderr);
        abort();
    }
    atomic_store_explicit(&preload_found_weir, weir, memory_order_release);
    return weir;
}

static bool is_libweir(const char *path)
{
    return strncmp(basename(path), LIBRARY, strlen(LIBRARY)) == 0;
}

static bool needs_libweir(const struct dl_phdr_info *object, const ElfW(Dyn) * entries)
{
    uintptr_t names = 0;
    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++)
        names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
    names += names < object->dlpi_addr ? object->dlpi_addr : 0; /* The loader relocates only a writable table. */
    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED && is_libweir((const char *)(names + entry->d_un.d_val)))
            return true;
    }
    return false;
}

static int links_weir(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)unused;
    const weir_entry_points *copy;
    if (search_object(object, size, &copy))
        return !is_libweir(object->dlpi_name);
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        const ElfW(Dyn) *entries = (const ElfW(Dyn) *)(object->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_DYNAMIC)
            return entries != _DYNAMIC && needs_libweir(object, entries); /* The preload's own need does not count. */
    }
    return false;
}

bool preload_program_links_weir(void)
{
    return atomic_load(&preload_weir_was_looked_up) || dl_iterate_phdr(links_weir, NULL);
}
