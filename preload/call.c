#include "preload/call.h"

#include <string.h>

#include "preload/symbols.h"

typedef preload_word word;

/* A function ignores the words beyond its own, and the caller clears the stack. */
int preload_forward(const preload_call *call)
{
    int (*real)(word, word, word, word, word, word, word, word, word, word, word);
    const word *words = call->words;
    if (!preload_find_real(call->function, &real))
        return PRELOAD_NOT_INITIALIZED;
    return real(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], words[9],
                words[10]);
}

int preload_forward_as_unknown(const preload_call *call, size_t index)
{
    preload_call changed = *call;
    changed.words[index] = (word)PRELOAD_UNKNOWN_ADDRESS;
    return preload_forward(&changed);
}

bool preload_is_per_thread(const preload_function *function)
{
    return strstr(function->symbol, function->vendor->per_thread_suffix) != NULL;
}

void *preload_default_stream_of(preload_function *function)
{
    void *stream = atomic_load_explicit(&function->default_stream, memory_order_relaxed);
    if (!stream) {
        stream = preload_is_per_thread(function) ? WEIR_STREAM_PER_THREAD : PRELOAD_STREAM_LEGACY;
        atomic_store_explicit(&function->default_stream, stream, memory_order_relaxed);
    }
    return stream;
}

int preload_free_a_scrap(int (*allocate)(void **, size_t), int (*release)(void *))
{
    void *scrap;
    int result = allocate(&scrap, 1);
    return result == PRELOAD_SUCCESS ? release(scrap) : result;
}
