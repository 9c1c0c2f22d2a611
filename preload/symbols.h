/* symbols.h: finds the vendors' own functions, and tells dlsym which ones are wrapped. */
#pragma once

#include "preload/call.h"

typedef void *preload_lookup(void *handle, const char *name);

/* The dlsym that the program would have had without the preload. */
preload_lookup *preload_next_dlsym(void);

/* The lookup that serves a name which may be a vendor's. */
preload_lookup *preload_lookup_for(const char *name);

/* These write to a function pointer, and are false if the vendor's library is not loaded or has no such function. */
bool preload_find_symbol(const preload_vendor *vendor, const char *symbol, void *function);
bool preload_find_real(preload_function *wrapped, void *function);

void *preload_wrapper_address(const preload_function *wrapped);
