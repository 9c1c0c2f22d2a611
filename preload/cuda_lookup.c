/* cuda_lookup.c: cuGetProcAddress, through which runtimes from CUDA 11.3 on find every other function. */
#include <stdio.h>
#include <string.h>

#include "preload/handlers.h"
#include "preload/pool.h"
#include "preload/symbols.h"

/* CUdriverProcAddress_flags. */
enum {
    LEGACY_STREAM = 1,
    PER_THREAD_STREAM = 2
};

static bool is_form_of(const preload_function *function, const char *name)
{
    size_t length = strcspn(function->symbol, "_");
    return strncmp(function->symbol, name, length) == 0 && name[length] == '\0';
}

/* The driver says which form it handed out, so a later one with other arguments is never mistaken for a known one. */
static bool is_at(const preload_call *call, const preload_function *function, const void *address)
{
    void *known = NULL;
    int status;
    preload_word flags = preload_is_per_thread(function) ? PER_THREAD_STREAM : LEGACY_STREAM;
    preload_call question = {
        .function = call->function,
        .words = {call->words[0], (preload_word)&known, (preload_word)function->version, flags, (preload_word)&status}};
    return preload_forward(&question) == PRELOAD_SUCCESS && known == address;
}

/* Without the others, a call on a pooled block would do harm. */
static bool is_dispensable(preload_handler *handler)
{
    return handler == preload_retry || handler == preload_create_memory || handler == preload_create_array ||
           handler == preload_add_allocation_node || handler == preload_add_node || handler == preload_prefetch ||
           handler == preload_release_context || handler == preload_create_stream;
}

int preload_get_proc_address(const preload_call *call)
{
    const char *name = (const char *)call->words[0];
    void **address = (void **)call->words[1];
    int version = (int)call->words[2];
    int result = preload_forward(call);
    if (result != PRELOAD_SUCCESS || !*address)
        return result;

    bool needed = false;
    for (size_t index = 0; index < preload_cuda.function_count; index++) {
        const preload_function *function = &preload_cuda.functions[index];
        if (function->version > version || !is_form_of(function, name))
            continue;
        if (is_at(call, function, *address)) {
            *address = preload_wrapper_address(function);
            return result;
        }
        needed = needed || !is_dispensable(function->handler);
    }
    if (needed) {
        char reason[200];
        snprintf(reason, sizeof reason, "the program uses a form of %.60s from CUDA %d.%d that is too new; update weir",
                 name, version / 1000, version % 1000 / 10);
        preload_stop_pooling(reason);
    }
    return result;
}
