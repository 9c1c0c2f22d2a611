/* linkage.h: the process's one copy of weir, and whether the program can call it too. */
#pragma once

#include "preload/call.h"
#include "weir/preload.h"

/* The first copy in the loader's order: the program's own if it links weir statically, or else libweir.so. */
const weir_entry_points *preload_find_weir(void);
extern PRELOAD_HIDDEN _Atomic(const weir_entry_points *) preload_found_weir;

static inline const weir_entry_points *preload_weir(void)
{
    const weir_entry_points *weir = atomic_load_explicit(&preload_found_weir, memory_order_acquire);
    return __builtin_expect(weir != NULL, true) ? weir : preload_find_weir();
}

/* Statically, through any of its libraries, or by dlsym. */
bool preload_program_links_weir(void);

/* Set by dlsym. */
extern atomic_bool preload_weir_was_looked_up;
