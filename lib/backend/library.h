/* library.h: finds the functions of a vendor's library. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether weir's preload is in the process. */
bool weir_library_is_preloaded(void);

/* As dlsym, except that weir's preload gives the vendor's own function here, and not its wrapper. */
void *weir_library_symbol(void *library, const char *name);

/* Whether `cause`, from dlerror, says that no file has this bare name, rather than that one would not load. */
bool weir_library_is_missing(const char *name, const char *cause);

/* In place of a first version, for a function that is NULL wherever it is missing. */
#define WEIR_OPTIONAL_CALL (-1)

typedef struct {
    const char *symbol;
    int since;     /* The first version of the library that has it. */
    size_t offset; /* Of its pointer in the backend's table of functions. */
} weir_library_call;

/* Fills in the functions that this version should have. Returns the name of one that is missing, or NULL. */
const char *weir_library_resolve(void *library, const weir_library_call *calls, size_t count, int version, void *table);
