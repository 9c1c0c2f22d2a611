/* names.h: functions' names as their authors wrote them, and what a name says of whose code it is. */
#pragma once

#include "cli/trace/stacks.h"

typedef struct {
    char text[STACK_NAME_BYTES];
} function_name;

/* From a symbol of C, C++ or Fortran. It has no parameters, and a long one has "<…>" for its templates' arguments. */
function_name name_of_symbol(const char *symbol);

/* weir's, or part of the vendor's runtime. */
bool name_is_foreign(const char *function);
bool module_is_foreign(const char *path);

/* Such as cuSPARSE, of which only the function that the program called is of interest. */
bool module_is_vendors_library(const char *path);

/* The C library's, which starts every thread. */
bool module_is_system(const char *path);

/* As stack_frame's `passes_on`. */
bool name_passes_on(const char *function);
