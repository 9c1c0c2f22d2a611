#include "preload/pool.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/output.h"

typedef enum {
    UNTRIED,
    STARTING,
    POOLING,
    STOPPED
} pool_state;

static _Atomic(pool_state) state;
static const preload_vendor *pooled_vendor; /* Published by `state`. */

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

const weir_entry_points *preload_weir(void)
{
    static _Atomic(const weir_entry_points *) known;
    const weir_entry_points *weir = atomic_load_explicit(&known, memory_order_acquire);
    if (weir)
        return weir;
    dl_iterate_phdr(search_object, &weir);
    if (!weir) {
        fputs("weir: libweir.so is older than libweir_preload.so; install the two together\n", stderr);
        abort();
    }
    atomic_store_explicit(&known, weir, memory_order_release);
    return weir;
}

void preload_stop_pooling(const char *reason)
{
    if (atomic_exchange(&state, STOPPED) != STOPPED)
        weir_say("allocations are not being pooled: %s", reason);
}

static weir_status read_toggle(const char *name, bool *on)
{
    char value[64];
    weir_status status = preload_weir()->option_get(name, value, sizeof value);
    *on = status != WEIR_OK || strcmp(value, "off") != 0;
    return status;
}

/* The program may start weir itself, before its first pooled call. */
static __attribute__((constructor)) void guard_idle_releases(void)
{
    preload_weir()->set_idle_gate(preload_hold_off_captures, preload_allow_captures);
}

static void start(const preload_vendor *vendor)
{
    bool wanted;
    weir_status status = read_toggle("preload.pooling", &wanted);
    if (status == WEIR_OK)
        status = wanted ? preload_weir()->attach(vendor->backend) : preload_weir()->start_recording();
    if (status != WEIR_OK)
        preload_stop_pooling(preload_weir()->last_error());
    pooled_vendor = vendor;
    atomic_compare_exchange_strong(&state, &(pool_state){STARTING}, wanted ? POOLING : STOPPED);
}

bool preload_is_pooling(void)
{
    return atomic_load(&state) == POOLING;
}

/* No thread waits for the start, since one that holds the loader's lock would wait for ever. */
bool preload_pools(const preload_vendor *vendor)
{
    if (atomic_load(&state) == UNTRIED && atomic_compare_exchange_strong(&state, &(pool_state){UNTRIED}, STARTING))
        start(vendor);
    return preload_is_pooling() && pooled_vendor == vendor;
}

/* Only asked about a pooled block, by when the options are fixed. */
bool preload_frees_wait(void)
{
    static atomic_int known = -1;
    bool waits = atomic_load_explicit(&known, memory_order_relaxed) != 0;
    if (atomic_load_explicit(&known, memory_order_relaxed) < 0 && read_toggle("preload.wait", &waits) == WEIR_OK)
        atomic_store_explicit(&known, waits, memory_order_relaxed);
    return waits;
}

bool preload_owns(const preload_vendor *vendor, const void *ptr, weir_pointer_attributes *attributes)
{
    attributes->struct_size = sizeof *attributes;
    return preload_weir()->owns(ptr, attributes) && attributes->kind != WEIR_HOST &&
           preload_weir()->runs_on(vendor->backend);
}

preload_access preload_enter_pool(void)
{
    preload_access access = preload_hold_off_new_captures();
    if (access == PRELOAD_BESIDE_CAPTURE)
        preload_weir()->spare_captures(true);
    return access;
}

void preload_leave_pool(preload_access access)
{
    if (access == PRELOAD_BESIDE_CAPTURE)
        preload_weir()->spare_captures(false);
    if (access != PRELOAD_NO_ACCESS)
        preload_allow_captures();
}

bool preload_makes_room(const preload_vendor *vendor, int result)
{
    if (result != PRELOAD_OUT_OF_MEMORY || !preload_weir()->runs_on(vendor->backend))
        return false;
    if (preload_hold_off_captures()) {
        preload_weir()->trim();
        preload_allow_captures();
    } else {
        preload_weir()->trim_without_fences();
    }
    vendor->clear_error();
    return true;
}
