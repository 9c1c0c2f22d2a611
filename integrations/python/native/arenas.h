/* arenas.h: how every adapter finds its arena. Both C and C++ include this. */
#pragma once

#include <pthread.h>
#include <string.h>

#include <weir/weir.h>

/* Never undone, so another library's weir_shutdown cannot release memory that Python objects hold.
 * If it fails, the call that follows fails for the same reason. */
static inline void count_as_user(void)
{
    (void)weir_init(NULL);
}

/* On failure `*cause` says why. The host backend is refused: a real kernel cannot reach its memory. */
static inline weir_status find_gpu_arena(weir_kind kind, int device, weir_arena **arena, const char **cause)
{
    static pthread_once_t counted = PTHREAD_ONCE_INIT;
    const char *backend;
    pthread_once(&counted, count_as_user);
    weir_status status = weir_backend_name(&backend);
    if (status == WEIR_OK && strcmp(backend, "host") == 0) {
        *cause = "weir runs on its host backend, whose memory no GPU can use; set backend=cuda to see why, or to "
                 "choose the GPU";
        return WEIR_ERR_BACKEND;
    }
    if (status == WEIR_OK)
        status = weir_arena_default(kind, device, arena);
    if (status != WEIR_OK)
        *cause = weir_last_error();
    return status;
}
