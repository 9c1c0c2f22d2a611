/* Built three times: with NAME as two libraries of the same shape, and without as a program that links weir and loads
 * them in turn, so that the second gets the first's addresses. */
#include <dlfcn.h>
#include <stddef.h>

#ifdef NAME
static __attribute__((noinline)) int NAME(int (*take)(size_t), size_t bytes)
{
    return take(bytes) + 1;
}

int enter(int (*take)(size_t), size_t bytes)
{
    return NAME(take, bytes) - 1;
}
#else
#include "weir/weir.h"

static int take(size_t bytes)
{
    void *ptr;
    return weir_malloc_async(&ptr, bytes, WEIR_DEVICE, NULL) != WEIR_OK; /* take */
}

int main(int count, char **words)
{
    for (int index = 1; index < count; index++) {
        int (*enter)(int (*)(size_t), size_t) = NULL;
        void *library = dlopen(words[index], RTLD_NOW);
        *(void **)&enter = library ? dlsym(library, "enter") : NULL;
        if (!enter || enter(take, 1000 * (size_t)index) != 0 || dlclose(library) != 0)
            return 1;
    }
    return 0;
}
#endif
