/* runtime.h: the state of the process: its options, its count of users, and its default arenas.
 *
 * weir starts in steps, each no earlier than needed. Most options are fixed once the arenas exist, and pageable host
 * memory needs no driver. One mutex inside guards the steps; a call that finds its step done takes no lock. */
#pragma once

#include "lib/runtime/proposal.h"
#include "lib/runtime/resets.h"
#include "lib/runtime/stage.h"

weir_status weir_runtime_advance(weir_stage stage);

WEIR_INLINE weir_status weir_runtime_reach(weir_stage stage)
{
    return WEIR_LIKELY(weir_runtime_stage() >= stage) ? WEIR_OK : weir_runtime_advance(stage);
}

/* Starts nothing. Fails only in a forked child. */
WEIR_INLINE weir_status weir_runtime_check(void)
{
    return weir_runtime_reach(WEIR_STAGE_STOPPED);
}

/* The same for a call that may reach the driver, or memory that a reset would destroy. */
WEIR_INLINE weir_status weir_runtime_refresh(void)
{
    WEIR_TRY(weir_runtime_check());
    weir_resets_notice();
    return WEIR_OK;
}

/* The mutex, which also keeps arenas from being opened and closed. Unlocking returns `status`. */
weir_status weir_runtime_lock(void);
weir_status weir_runtime_unlock(weir_status status);

/* Keeps a fork from copying a lock that another thread holds. Taking the mutex does this too. */
void weir_runtime_watch_forks(void);

/* With the mutex held. It starts the driver if `chosen` asks for that. */
weir_status weir_runtime_add_user(const weir_proposal *chosen);

/* Stops weir after the last. */
weir_status weir_runtime_drop_user(void);

/* Starts the driver on behalf of the preload, whose blocks no shutdown may release. `backend` stands in for auto. */
weir_status weir_runtime_attach(const char *backend);

/* The options that are in force, or would be if weir started now. */
weir_status weir_runtime_config(weir_config *config);

/* Starts the driver, notices resets, resolves WEIR_CURRENT_DEVICE and rejects a device that does not exist. */
weir_status weir_runtime_device(int *device);

/* Whether init=none is in force. Starts nothing. */
weir_status weir_runtime_forbids_gpu(bool *forbidden);

/* Starts the driver, notices resets, turns NULL into the default stream's handle, and finds the stream's device. */
weir_status weir_runtime_stream(void **stream, int *device);

/* Starts what the kind needs, and rejects an unknown one. `device` is as above, and ignored for WEIR_HOST. */
weir_status weir_runtime_arena(weir_kind kind, int device, weir_arena **arena);

extern WEIR_HIDDEN weir_arena *weir_default_arenas[WEIR_KINDS][WEIR_MAX_DEVICES];

/* As weir_runtime_arena, for a stage, kind and device that are known to be right. */
WEIR_INLINE weir_arena *weir_default_arena_of(weir_kind kind, int device)
{
    return weir_default_arenas[kind][kind == WEIR_HOST ? 0 : device];
}
