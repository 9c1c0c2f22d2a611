/* weir for hypre: its hooks for device memory. */
#ifndef WEIR_HYPRE_H
#define WEIR_HYPRE_H

#include <stdio.h>
#include <string.h>

#include <_hypre_utilities.h>
#include <weir/stream.h>

#if !defined(HYPRE_USING_CUDA) && !defined(HYPRE_USING_HIP)
#error "this hypre was built without CUDA or HIP, so it has no hooks that weir can serve"
#elif defined(HYPRE_USING_UNIFIED_MEMORY)
#error "this hypre was built with unified memory, which bypasses its hooks; use weir/umpire.hpp or `weir run`"
#endif

/* Names that end in an underscore are private. The hooks take no context, hence the variable. */
static weir_arena *weir_hypre_arena_;

/* These abort on a failure. Without MPI, hypre would carry on with a NULL pointer. */
static inline void weir_hypre_malloc_(void **ptr, size_t bytes)
{
    WEIR_CHECK_OR_ABORT(weir_hypre_arena_ ? weir_arena_malloc(weir_hypre_arena_, ptr, bytes, 0)
                                          : weir_malloc(ptr, bytes, WEIR_DEVICE));
}

static inline void weir_hypre_free_(void *ptr)
{
    weir_pointer_attributes found;
    found.struct_size = sizeof found;
    WEIR_CHECK_OR_ABORT(weir_pointer_info(ptr, &found));
    if (found.owner) {
        WEIR_CHECK_OR_ABORT(weir_arena_free(found.owner, ptr));
        return;
    }
    /* The block is from before the hooks, and only hypre knows where it got it. */
    hypre_SetUserDeviceMfree(NULL);
    hypre_Free(ptr, HYPRE_MEMORY_DEVICE);
    hypre_SetUserDeviceMfree(weir_hypre_free_);
}

/* Why weir cannot serve hypre from `arena`, or NULL if it can. */
static inline const char *weir_hypre_obstacle_(weir_arena *arena)
{
#ifdef HYPRE_USING_HIP
    const char *needed = "hip";
#else
    const char *needed = "cuda";
#endif
    const char *backend;
    weir_arena_attributes found;
    found.struct_size = sizeof found;
    if (!HYPRE_Initialized())
        return "call HYPRE_Initialize first";
    if (weir_backend_name(&backend) != WEIR_OK || (arena && weir_arena_info(arena, &found) != WEIR_OK))
        return weir_last_error();
    if (strcmp(backend, needed) != 0)
        return "weir's backend is not the one that hypre was built for; see the option `backend`";
    return arena && found.kind != WEIR_DEVICE ? "the arena does not hold device memory" : NULL;
}

/** Makes hypre take its device memory from `arena` or, if that is NULL, from the current device's default arena.
 *
 * Call it after each HYPRE_Initialize, while no other thread is in hypre. The arena must outlive HYPRE_Finalize.
 * A block from before the call must also be freed while no other thread is in hypre.
 * Streams: a block is reused only after all work queued before its free. hypre's streams take turns with the default
 *          stream, so that may be the arena's home stream, unless any other stream of yours uses hypre's memory.
 * @return 0, or HYPRE_ERROR_GENERIC after printing the cause. hypre then keeps its allocator. */
static inline HYPRE_Int weir_hypre_install(weir_arena *arena)
{
    const char *obstacle = weir_hypre_obstacle_(arena);
    if (obstacle) {
        fprintf(stderr, "weir_hypre_install: %s\n", obstacle);
        return HYPRE_ERROR_GENERIC;
    }
    weir_hypre_arena_ = arena;
    hypre_SetUserDeviceMalloc(weir_hypre_malloc_);
    hypre_SetUserDeviceMfree(weir_hypre_free_);
    return 0;
}

#endif
