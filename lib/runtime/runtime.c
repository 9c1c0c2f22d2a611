#include "lib/runtime/runtime.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "lib/arena/graph.h"
#include "lib/arena/trim.h"
#include "lib/backend/backend.h"
#include "lib/base/status.h"
#include "lib/buffer/spill.h"
#include "lib/debug/debug.h"
#include "lib/observe/choices.h"
#include "lib/observe/shortage.h"
#include "lib/observe/watch.h"
#include "lib/runtime/idle.h"
#include "lib/runtime/watching.h"
#include "lib/stream/made.h"
#include "lib/trace/label.h"
#include "lib/trace/recorder.h"

weir_arena *weir_default_arenas[WEIR_KINDS][WEIR_MAX_DEVICES];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_watch = PTHREAD_ONCE_INIT;
static unsigned users;
static bool attached; /* The preload is a user too, and cannot be counted out. */

static void before_fork(void)
{
    pthread_mutex_lock(&mutex);
    weir_recorder_before_fork();
    weir_labels_lock();
}

static void after_fork(bool in_child)
{
    weir_labels_unlock();
    weir_recorder_after_fork(in_child);
    pthread_mutex_unlock(&mutex);
}

static void after_fork_in_parent(void)
{
    after_fork(false);
}

/* Other threads may have held any lock, and the driver does not survive a fork, so the child touches neither. */
static void after_fork_in_child(void)
{
    if (weir_runtime_stage() != WEIR_STAGE_STOPPED)
        atomic_store(&weir_current_stage, WEIR_STAGE_FORKED);
    after_fork(true);
}

static void register_fork_handlers(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void weir_runtime_watch_forks(void)
{
    pthread_once(&fork_watch, register_fork_handlers);
}

weir_status weir_runtime_lock(void)
{
    if (weir_runtime_stage() == WEIR_STAGE_FORKED)
        return weir_fail(WEIR_ERR_STATE, "this process was forked while weir was in use; "
                                         "fork before the first allocation, or exec in the child");
    weir_runtime_watch_forks();
    pthread_mutex_lock(&mutex);
    return WEIR_OK;
}

weir_status weir_runtime_unlock(weir_status status)
{
    pthread_mutex_unlock(&mutex);
    return status;
}

static weir_status open_default_arena(const weir_proposal *chosen, weir_kind kind, int device)
{
    return weir_proposal_open_arena(chosen, (weir_scope){(int)kind, device, "", NULL}, NULL, NULL,
                                    &weir_default_arenas[kind][device == WEIR_NO_DEVICE ? 0 : device]);
}

static void close_default_arenas(weir_kind first, weir_kind last)
{
    for (weir_kind kind = first; kind <= last; kind++) {
        for (int device = 0; device < WEIR_MAX_DEVICES && weir_default_arenas[kind][device]; device++) {
            weir_arena_close(weir_default_arenas[kind][device]);
            weir_default_arenas[kind][device] = NULL;
        }
    }
}

static void stop_driver(void)
{
    close_default_arenas(WEIR_DEVICE, WEIR_PINNED);
    weir_lanes_close();
    weir_made_close();
    weir_backend_close();
    weir_resets_close();
}

/* `backend` stands in for auto. */
static weir_status start_driver(const weir_proposal *chosen, size_t backend)
{
    weir_config config = chosen->config;
    config.backend = config.backend == WEIR_BACKEND_AUTO ? backend : config.backend;
    if (config.init == WEIR_INIT_NONE)
        return weir_fail_no_gpu();
    WEIR_TRY(weir_backend_open(&config));
    weir_status status = weir_lanes_open() ? WEIR_OK : weir_fail_metadata();
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++) {
        for (int device = 0; status == WEIR_OK && device < weir_driver.device_count; device++)
            status = open_default_arena(chosen, kind, device);
    }
    if (status != WEIR_OK)
        stop_driver();
    return status;
}

static weir_status start_host(const weir_proposal *chosen)
{
    weir_ledgers_open();
    weir_watch_arenas();
    weir_hooks.park = weir_graph_park;
    weir_hooks.rescue = weir_spill_for;
    weir_backend_prepare_host(&chosen->config);
    if (weir_debug_start(&chosen->config))
        atomic_store(&weir_watching, true);
    return open_default_arena(chosen, WEIR_HOST, WEIR_NO_DEVICE);
}

static void record_gpu_facts(const weir_settings *settings)
{
    weir_device_attributes attributes;
    for (int device = 0; device < weir_driver.device_count; device++) {
        char bus[32] = "";
        if (weir_driver.device_bus && weir_driver.device_bus(device, bus, sizeof bus) != WEIR_OK)
            *bus = '\0';
        if (weir_driver.device_describe(device, &attributes) == WEIR_OK)
            weir_record_device(device, attributes.total_bytes, bus);
        for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
            weir_choices_record_options(settings, weir_default_arenas[kind][device], NULL);
    }
    size_t pinned_limit = weir_ledger_read(weir_shared_ledger(WEIR_PINNED, WEIR_NO_DEVICE)).limit;
    char text[32];
    snprintf(text, sizeof text, "%zu", pinned_limit);
    const weir_option *limit = weir_arena_option_at(offsetof(weir_arena_config, limit));
    if (pinned_limit != WEIR_UNLIMITED &&
        !weir_choice_is_replayed(settings, limit, (weir_scope){WEIR_PINNED, WEIR_NO_DEVICE, "", NULL}))
        weir_record_option(WEIR_TRACE_OPTION, "pinned.limit", text);
}

static void undo_start(weir_stage before, bool started_driver)
{
    if (started_driver)
        stop_driver();
    if (before == WEIR_STAGE_STOPPED) {
        weir_idle_stop();
        close_default_arenas(WEIR_HOST, WEIR_HOST);
    }
}

/* Takes both steps or neither, so that after a failure the program can still choose other options. */
static weir_status start(const weir_proposal *chosen, weir_stage stage, size_t backend)
{
    weir_stage before = weir_runtime_stage();
    if (before >= stage)
        return WEIR_OK;
    weir_status status = before == WEIR_STAGE_STOPPED ? start_host(chosen) : WEIR_OK;
    if (status == WEIR_OK && stage == WEIR_STAGE_RUNNING)
        status = start_driver(chosen, backend);
    bool started_driver = status == WEIR_OK && stage == WEIR_STAGE_RUNNING;
    if (status == WEIR_OK && before == WEIR_STAGE_STOPPED)
        status = weir_watching_begin(&chosen->config);
    if (status != WEIR_OK) {
        undo_start(before, started_driver);
        return status;
    }
    if (before == WEIR_STAGE_STOPPED) {
        weir_choices_record_start(&chosen->settings);
        weir_choices_record_options(&chosen->settings, weir_default_arenas[WEIR_HOST][0], NULL);
    }
    if (started_driver && weir_is_recording())
        record_gpu_facts(&chosen->settings);
    weir_watching_check_at_exit(stage);
    atomic_store(&weir_current_stage, stage);
    return WEIR_OK;
}

weir_status weir_runtime_advance(weir_stage stage)
{
    weir_proposal current;
    WEIR_TRY(weir_runtime_lock());
    weir_status status = weir_proposal_current(&current);
    if (status == WEIR_OK)
        status =
            start(&current, current.config.init == WEIR_INIT_EAGER ? WEIR_STAGE_RUNNING : stage, WEIR_BACKEND_AUTO);
    users += status == WEIR_OK && users == 0;
    return weir_runtime_unlock(weir_proposal_end(&current, status, true));
}

static weir_status attach(const weir_proposal *chosen, const char *backend)
{
    weir_key key;
    size_t wanted = WEIR_BACKEND_AUTO;
    WEIR_TRY(weir_key_parse("backend", &key));
    weir_value_parse(key.option->type, backend, &wanted);
    size_t named = chosen->config.backend == WEIR_BACKEND_AUTO ? wanted : chosen->config.backend;
    weir_size_text text = weir_value_format(key.option->type, named);
    const char *in_use = weir_runtime_stage() == WEIR_STAGE_RUNNING ? weir_driver.name : text.text;
    if (strcmp(in_use, backend) != 0)
        return weir_fail(WEIR_ERR_STATE, "the program calls %s, but weir's backend is %s; set backend=%s", backend,
                         in_use, backend);
    return start(chosen, WEIR_STAGE_RUNNING, wanted);
}

weir_status weir_runtime_attach(const char *backend)
{
    weir_proposal current;
    WEIR_TRY(weir_runtime_lock());
    weir_status status = weir_proposal_current(&current);
    if (status == WEIR_OK)
        status = attach(&current, backend);
    attached |= status == WEIR_OK;
    if (attached)
        weir_shortage_note_preload();
    return weir_runtime_unlock(weir_proposal_end(&current, status, true));
}

weir_status weir_runtime_add_user(const weir_proposal *chosen)
{
    if (chosen->config.init == WEIR_INIT_EAGER)
        WEIR_TRY(start(chosen, WEIR_STAGE_RUNNING, WEIR_BACKEND_AUTO));
    users++;
    return WEIR_OK;
}

/* It goes on after any failure, since the driver may be unloading by now. */
static void stop(void)
{
    bool running = weir_runtime_stage() == WEIR_STAGE_RUNNING;
    weir_idle_stop();
    weir_watching_end();
    /* The driver does not promise to wait before it frees, so memory that work may still use is left to it. */
    bool idle = !running || weir_devices_synchronize() == WEIR_OK || weir_devices_synchronize() == WEIR_OK;
    weir_stores_close();
    weir_debug_stop();
    for (weir_arena *arena; (arena = weir_arena_visit_next(NULL));) {
        weir_arena_drop_all(arena, idle || arena->kind == WEIR_HOST);
        weir_arena_end_visit(arena);
        weir_arena_close(arena);
    }
    for (size_t kind = 0; kind < WEIR_KINDS; kind++) {
        for (size_t device = 0; device < WEIR_MAX_DEVICES; device++)
            weir_default_arenas[kind][device] = NULL;
    }
    weir_graphs_close();
    if (running)
        stop_driver();
    weir_use_pool_clear();
    weir_heap_layer_clear();
    atomic_store(&weir_current_stage, WEIR_STAGE_STOPPED);
    weir_proposal_forget();
    atomic_store(&weir_watching, weir_label_count() > 0);
}

weir_status weir_runtime_drop_user(void)
{
    WEIR_TRY(weir_runtime_lock());
    users -= users > 0;
    if (users == 0 && !attached)
        stop();
    return weir_runtime_unlock(WEIR_OK);
}

weir_status weir_runtime_config(weir_config *config)
{
    weir_proposal current;
    WEIR_TRY(weir_runtime_lock());
    /* Pointer queries come here until the driver starts, so they are spared the copy of the settings. */
    if (weir_proposal_in_force()) {
        *config = weir_proposal_in_force()->config;
        return weir_runtime_unlock(WEIR_OK);
    }
    weir_status status = weir_proposal_current(&current);
    *config = current.config;
    return weir_runtime_unlock(weir_proposal_end(&current, status, false));
}

weir_status weir_runtime_device(int *device)
{
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    weir_resets_notice();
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
    weir_resets_notice();
    *stream = weir_stream_handle(*stream);
    return weir_stream_locate(*stream, device);
}

weir_status weir_runtime_arena(weir_kind kind, int device, weir_arena **arena)
{
    WEIR_TRY(weir_check_kind(kind));
    WEIR_TRY(kind == WEIR_HOST ? weir_runtime_reach(WEIR_STAGE_HOST_ONLY) : weir_runtime_device(&device));
    *arena = weir_default_arena_of(kind, device);
    return WEIR_OK;
}
