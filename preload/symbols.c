#include "preload/symbols.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "preload/callers.h"

static const preload_vendor *const vendors[] = {&preload_cuda, &preload_hip};

/* The handle is never closed, so that the addresses stay good. */
static void *loaded_library(const preload_vendor *vendor)
{
    void *library = NULL;
    for (const char *const *name = vendor->libraries; !library && *name; name++)
        library = dlopen(*name, RTLD_LAZY | RTLD_NOLOAD);
    return library;
}

static void *find_symbol(const preload_vendor *vendor, const char *symbol)
{
    void *library = loaded_library(vendor);
    void *address = library ? preload_next_dlsym()(library, symbol) : NULL;
    if (!address)
        (void)dlerror(); /* Not the program's failure. */
    return address;
}

bool preload_find_real(preload_function *wrapped, void *function)
{
    void *address = atomic_load_explicit(&wrapped->real, memory_order_acquire);
    if (!address) {
        address = find_symbol(wrapped->vendor, wrapped->symbol);
        if (address)
            atomic_store_explicit(&wrapped->real, address, memory_order_release);
    }
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

/* The lookups take the loader's lock, so they come before the mutex: a library's constructor may be waiting for it. */
bool preload_find_needs(const preload_vendor *vendor, const preload_need *needs, size_t count, size_t optional,
                        atomic_bool *found)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    void *addresses[count];
    for (size_t index = 0; index < count; index++) {
        addresses[index] = find_symbol(vendor, needs[index].symbol);
        if (!addresses[index] && index + optional < count)
            return false;
    }
    pthread_mutex_lock(&mutex);
    for (size_t index = 0; index < count && !atomic_load(found); index++)
        memcpy(needs[index].function, &addresses[index], sizeof *addresses);
    atomic_store(found, true);
    pthread_mutex_unlock(&mutex);
    return true;
}

static void *address_of(void (*function)(void))
{
    void *address;
    memcpy(&address, &function, sizeof address);
    return address;
}

void *preload_wrapper_address(const preload_function *wrapped)
{
    return address_of(wrapped->wrapper);
}

/* No tail call: "next" must mean after this file. */
static void *look_up_beyond(const char *name)
{
    void *volatile found = preload_next_dlsym()(RTLD_NEXT, name);
    return found;
}

/* A vendor's library under an unknown name counts as such a definition too, and so works unpooled. */
void preload_find_later(preload_function *wrapped, void *function)
{
    void *real = atomic_load_explicit(&wrapped->real, memory_order_acquire);
    void *later = atomic_load_explicit(&wrapped->later, memory_order_acquire);
    if (!real)
        preload_find_real(wrapped, &real);
    if (!later) {
        later = look_up_beyond(wrapped->symbol);
        if (!later)
            (void)dlerror();
        later = later ? later : real;
        atomic_store_explicit(&wrapped->later, later, memory_order_release);
    }
    if (later && later != real)
        memcpy(function, &later, sizeof later);
}

static preload_function *function_named(const char *symbol)
{
    for (size_t vendor = 0; vendor < PRELOAD_COUNT(vendors); vendor++) {
        for (size_t index = 0; index < vendors[vendor]->function_count; index++) {
            if (strcmp(vendors[vendor]->functions[index].symbol, symbol) == 0)
                return &vendors[vendor]->functions[index];
        }
    }
    return NULL;
}

/* The program's own lookup comes last, so that dlerror tells of that one. */
static void *look_up_wrapped(void *handle, const char *name)
{
    preload_function *wrapped = function_named(name);
    void *real;
    preload_find_real(wrapped, &real);
    void *found = preload_next_dlsym()(handle, name);
    /* A program that probes for a GPU must not find one in the preload. */
    if (!real && found == address_of(wrapped->exported))
        return look_up_beyond(name);
    return found && found == real ? address_of(wrapped->wrapper) : found;
}

static void *look_up_wrapper(void *handle, const char *name)
{
    (void)handle;
    return address_of(function_named(name)->wrapper);
}

preload_lookup *preload_lookup_for(const void *handle, const char *name, const void *caller)
{
    void *real;
    preload_function *wrapped = function_named(name);
    if (!wrapped || preload_is_ucx_patcher(caller))
        return preload_next_dlsym();
    if (handle != RTLD_NEXT)
        return look_up_wrapped;
    return preload_find_real(wrapped, &real) ? look_up_wrapper : preload_next_dlsym();
}
