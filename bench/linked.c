/* linked.c: the `weir` command starts out calling its own copy of weir. */
#include "bench/library.h"

#define LINKED(name) weir_##name,
struct library_functions library = {LIBRARY_FUNCTIONS(LINKED)};
