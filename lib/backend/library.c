#include "lib/backend/library.h"

#include <dlfcn.h>
#include <string.h>

#define UNWRAPPED_DLSYM "weir_preload_dlsym"

bool weir_library_is_preloaded(void)
{
    return dlsym(RTLD_DEFAULT, UNWRAPPED_DLSYM) != NULL;
}

/* Other interposers of dlsym, such as those that share out a GPU, are still honoured. */
void *weir_library_symbol(void *library, const char *name)
{
    void *(*look_up)(void *, const char *) = dlsym;
    void *unwrapped = dlsym(RTLD_DEFAULT, UNWRAPPED_DLSYM);
    if (unwrapped)
        memcpy(&look_up, &unwrapped, sizeof look_up);
    return look_up(library, name);
}

/* The loader starts with the bare name only if it found no such file. The rest of its text is translated. */
bool weir_library_is_missing(const char *name, const char *cause)
{
    size_t length = strlen(name);
    return strncmp(cause, name, length) == 0 && cause[length] == ':';
}

const char *weir_library_resolve(void *library, const weir_library_call *calls, size_t count, int version, void *table)
{
    for (const weir_library_call *call = calls; call < calls + count; call++) {
        if (call->since > version)
            continue;
        void *address = weir_library_symbol(library, call->symbol);
        if (!address && call->since != WEIR_OPTIONAL_CALL)
            return call->symbol;
        memcpy((char *)table + call->offset, &address, sizeof address);
    }
    return NULL;
}
