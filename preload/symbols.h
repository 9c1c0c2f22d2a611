/* symbols.h: finds the vendors' own functions, and tells dlsym which ones are wrapped. */
#pragma once

#include "preload/call.h"

typedef void *preload_lookup(void *handle, const char *name);

/* The dlsym that the program would have had without the preload. */
preload_lookup *preload_next_dlsym(void);

/* The lookup that serves a name which may be a vendor's, for the code at `caller`. */
preload_lookup *preload_lookup_for(const void *handle, const char *name, const void *caller);

/* Writes to a function pointer. False if the vendor's library is not loaded or has no such function. */
bool preload_find_real(preload_function *wrapped, void *function);

/* Overwrites a function pointer if a library after the preload, other than the vendor's, defines the function. */
void preload_find_later(preload_function *wrapped, void *function);

typedef struct {
    const char *symbol;
    void *function; /* The function pointer to fill. */
} preload_need;

/* Fills them all once, whichever threads ask, and then sets `*found`. The last `optional` of them may be NULL. */
bool preload_find_needs(const preload_vendor *vendor, const preload_need *needs, size_t count, size_t optional,
                        atomic_bool *found);

void *preload_wrapper_address(const preload_function *wrapped);
