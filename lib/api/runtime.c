#include "lib/api/runtime.h"

#include <pthread.h>
#include <string.h>

#include "lib/api/arguments.h"
#include "lib/arena/supply.h"
#include "lib/backend/backend.h"
#include "lib/buffer/store.h"
#include "lib/config/sources.h"
#include "lib/stream/made.h"

_Atomic(weir_stage) weir_current_stage;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_watch = PTHREAD_ONCE_INIT;
static unsigned users;
static bool attached; /* The preload is a user too, and cannot be counted out. */
static bool configured;
static weir_config requested; /* The defaults, the file and the program's settings. */
static weir_config in_force;  /* Those and WEIR_CONF. */
static weir_arena *default_arenas[WEIR_KINDS][WEIR_MAX_DEVICES];

static void before_fork(void)
{
    pthread_mutex_lock(&mutex);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&mutex);
}

/* Other threads may have held any lock, and the driver does not survive a fork, so the child touches neither. */
static void after_fork_in_child(void)
{
    if (weir_runtime_stage() != WEIR_STAGE_STOPPED)
        atomic_store(&weir_current_stage, WEIR_STAGE_FORKED);
    after_fork();
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

static weir_status lock_runtime(void)
{
    if (weir_runtime_stage() == WEIR_STAGE_FORKED)
        return weir_fail(WEIR_ERR_STATE, "this process was forked while weir was in use; "
                                         "fork before the first allocation, or exec in the child");
    pthread_once(&fork_watch, watch_forks);
    pthread_mutex_lock(&mutex);
    return WEIR_OK;
}

static weir_status unlock_runtime(weir_status status)
{
    pthread_mutex_unlock(&mutex);
    return status;
}

/* One change of options, worked out on copies so that a failure leaves nothing behind. */
typedef struct {
    weir_config requested;
    weir_config in_force;
} proposal;

static weir_status begin_proposal(proposal *next)
{
    next->requested = requested;
    return configured ? WEIR_OK : weir_config_begin(&next->requested);
}

static weir_status finish_proposal(proposal *next)
{
    next->in_force = next->requested;
    WEIR_TRY(weir_config_finish(&next->in_force));
    const char *changed = weir_config_difference(&next->in_force, &in_force);
    if (changed && weir_runtime_stage() != WEIR_STAGE_STOPPED)
        return weir_fail(WEIR_ERR_STATE,
                         "option '%s' cannot change while weir is in use; set it before the first "
                         "allocation, or in WEIR_CONF",
                         changed);
    return WEIR_OK;
}

static void adopt_proposal(const proposal *next)
{
    requested = next->requested;
    in_force = next->in_force;
    configured = true;
}

static weir_status current_proposal(proposal *next)
{
    if (configured) {
        *next = (proposal){requested, in_force};
        return WEIR_OK;
    }
    WEIR_TRY(begin_proposal(next));
    return finish_proposal(next);
}

static weir_status open_default_arena(const weir_config *config, weir_kind kind, int device)
{
    return weir_arena_open("", kind, device, &config->kinds[kind], config->nonblocking, NULL,
                           &default_arenas[kind][device == WEIR_NO_DEVICE ? 0 : device]);
}

static void close_default_arenas(weir_kind first, weir_kind last)
{
    for (weir_kind kind = first; kind <= last; kind++) {
        for (int device = 0; device < WEIR_MAX_DEVICES && default_arenas[kind][device]; device++) {
            weir_arena_close(default_arenas[kind][device]);
            default_arenas[kind][device] = NULL;
        }
    }
}

static void stop_driver(void)
{
    close_default_arenas(WEIR_DEVICE, WEIR_PINNED);
    weir_lanes_close();
    weir_made_close();
    weir_backend_close();
}

static weir_status start_driver(const weir_config *config)
{
    if (config->init == WEIR_INIT_NONE)
        return weir_fail_no_gpu();
    WEIR_TRY(weir_backend_open(config));
    weir_status status = weir_lanes_open() ? WEIR_OK : weir_fail_metadata();
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        for (int device = 0; status == WEIR_OK && device < weir_driver.device_count; device++)
            status = open_default_arena(config, kind, device);
    }
    if (status != WEIR_OK)
        stop_driver();
    return status;
}

/* Takes both steps or neither, so that after a failure the program can still choose other options. */
static weir_status start(const weir_config *config, weir_stage stage)
{
    weir_stage before = weir_runtime_stage();
    if (before >= stage)
        return WEIR_OK;
    if (before == WEIR_STAGE_STOPPED) {
        weir_ledgers_open(config);
        weir_backend_prepare_host(config);
        WEIR_TRY(open_default_arena(config, WEIR_HOST, WEIR_NO_DEVICE));
    }
    weir_status status = stage == WEIR_STAGE_RUNNING ? start_driver(config) : WEIR_OK;
    if (status == WEIR_OK)
        atomic_store(&weir_current_stage, stage);
    else if (before == WEIR_STAGE_STOPPED)
        close_default_arenas(WEIR_HOST, WEIR_HOST);
    return status;
}

static weir_status start_implicitly(weir_stage stage)
{
    proposal next;
    WEIR_TRY(current_proposal(&next));
    WEIR_TRY(start(&next.in_force, next.in_force.init == WEIR_INIT_EAGER ? WEIR_STAGE_RUNNING : stage));
    adopt_proposal(&next);
    users += users == 0;
    return WEIR_OK;
}

weir_status weir_runtime_advance(weir_stage stage)
{
    WEIR_TRY(lock_runtime());
    return unlock_runtime(start_implicitly(stage));
}

static weir_status attach(const char *backend)
{
    proposal next;
    char chosen[64];
    WEIR_TRY(current_proposal(&next));
    weir_config config = next.in_force;
    if (config.backend == WEIR_BACKEND_AUTO)
        WEIR_TRY(weir_config_set(&config, "backend", backend));
    WEIR_TRY(weir_config_get(&config, "backend", chosen, sizeof chosen));
    const char *in_use = weir_runtime_stage() == WEIR_STAGE_RUNNING ? weir_driver.name : chosen;
    if (strcmp(in_use, backend) != 0)
        return weir_fail(WEIR_ERR_STATE, "the program calls %s, but weir's backend is %s; set backend=%s", backend,
                         in_use, backend);
    WEIR_TRY(start(&config, WEIR_STAGE_RUNNING));
    adopt_proposal(&next);
    attached = true;
    return WEIR_OK;
}

weir_status weir_runtime_attach(const char *backend)
{
    WEIR_TRY(lock_runtime());
    return unlock_runtime(attach(backend));
}

static weir_status add_user(const char *conf)
{
    proposal next;
    WEIR_TRY(begin_proposal(&next));
    WEIR_TRY(weir_settings_apply(conf, weir_config_set, &next.requested));
    WEIR_TRY(finish_proposal(&next));
    if (next.in_force.init == WEIR_INIT_EAGER)
        WEIR_TRY(start(&next.in_force, WEIR_STAGE_RUNNING));
    adopt_proposal(&next);
    users++;
    return WEIR_OK;
}

weir_status weir_init(const char *conf)
{
    WEIR_TRY(lock_runtime());
    return unlock_runtime(add_user(conf));
}

weir_status weir_runtime_synchronize(void)
{
    weir_status status = WEIR_OK;
    for (int device = 0; device < weir_driver.device_count; device++) {
        bool active = false;
        weir_status outcome = weir_driver.device_is_active(device, &active);
        if (active)
            outcome = weir_driver.device_synchronize(device);
        /* A device that was reset has no work left. */
        status = outcome == WEIR_OK || outcome == WEIR_ERR_STATE ? status : outcome;
    }
    return status;
}

/* It goes on after any failure, since the driver may be unloading by now. */
static void stop(void)
{
    bool running = weir_runtime_stage() == WEIR_STAGE_RUNNING;
    if (running)
        weir_runtime_synchronize();
    weir_stores_close();
    for (weir_arena *arena; (arena = weir_arena_visit_next(NULL));) {
        weir_arena_drop_all(arena, true);
        weir_arena_end_visit(arena);
        weir_arena_close(arena);
    }
    for (size_t kind = 0; kind < WEIR_KINDS; kind++) {
        for (size_t device = 0; device < WEIR_MAX_DEVICES; device++)
            default_arenas[kind][device] = NULL;
    }
    if (running)
        stop_driver();
    weir_use_pool_clear();
    weir_heap_layer_clear();
    atomic_store(&weir_current_stage, WEIR_STAGE_STOPPED);
    configured = false;
}

weir_status weir_shutdown(void)
{
    WEIR_TRY(lock_runtime());
    users -= users > 0;
    if (users == 0 && !attached)
        stop();
    return unlock_runtime(WEIR_OK);
}

static weir_status set_option(const char *name, const char *value)
{
    proposal next;
    WEIR_TRY(begin_proposal(&next));
    WEIR_TRY(weir_config_set(&next.requested, name, value));
    WEIR_TRY(finish_proposal(&next));
    adopt_proposal(&next);
    return WEIR_OK;
}

weir_status weir_option_set(const char *name, const char *value)
{
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(value);
    WEIR_TRY(lock_runtime());
    return unlock_runtime(set_option(name, value));
}

weir_status weir_runtime_config(weir_config *config)
{
    proposal next;
    WEIR_TRY(lock_runtime());
    WEIR_TRY(unlock_runtime(current_proposal(&next)));
    *config = next.in_force;
    return WEIR_OK;
}

weir_status weir_option_get(const char *name, char *value, size_t capacity)
{
    weir_config config;
    WEIR_REQUIRE(name);
    WEIR_REQUIRE(value);
    WEIR_TRY(weir_runtime_config(&config));
    return weir_config_get(&config, name, value, capacity);
}

weir_status weir_runtime_device(int *device)
{
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    if (*device == WEIR_CURRENT_DEVICE)
        return weir_driver.current_device(device);
    if (*device < 0 || *device >= weir_driver.device_count)
        return weir_fail(WEIR_ERR_INVALID, "there is no device %d; the %s backend has %d", *device, weir_driver.name,
                         weir_driver.device_count);
    return WEIR_OK;
}

weir_status weir_runtime_forbids_gpu(bool *forbidden)
{
    weir_config config;
    *forbidden = false;
    if (weir_runtime_stage() == WEIR_STAGE_RUNNING)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_config(&config));
    *forbidden = config.init == WEIR_INIT_NONE;
    return WEIR_OK;
}

weir_status weir_runtime_stream(void **stream, int *device)
{
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    *stream = weir_stream_handle(*stream);
    return weir_stream_locate(*stream, device);
}

weir_status weir_runtime_arena(weir_kind kind, int device, weir_arena **arena)
{
    WEIR_TRY(weir_check_kind(kind));
    WEIR_TRY(kind == WEIR_HOST ? weir_runtime_reach(WEIR_STAGE_HOST_ONLY) : weir_runtime_device(&device));
    *arena = default_arenas[kind][kind == WEIR_HOST ? 0 : device];
    return WEIR_OK;
}
