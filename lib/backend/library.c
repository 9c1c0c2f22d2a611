#include "lib/backend/library.h"

#include <dlfcn.h>
#include <string.h>

/* Other interposers of dlsym, such as those that share out a GPU, are still honoured. */
void *weir_library_symbol(void *library, const char *name)
{
    void *(*look_up)(void *, const char *) = dlsym;
    void *unwrapped = dlsym(RTLD_DEFAULT, "weir_preload_dlsym");
    if (unwrapped)
        memcpy(&look_up, &unwrapped, sizeof look_up);
    return look_up(library, name);
}
