/* library.h: finds the functions of a vendor's library. */
#pragma once

/* As dlsym, except that weir's preload gives the vendor's own function here, and not its wrapper. */
void *weir_library_symbol(void *library, const char *name);
