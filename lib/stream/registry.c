#include "lib/stream/registry.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "lib/base/metadata.h"
#include "lib/base/status.h"
#include "lib/base/tree.h"
#include "lib/stream/fence.h"

enum {
    /* Past this many lanes, a new stream takes over an idle one. PyTorch's stream pools fit below it. */
    KEPT_LANES = 128,
    MOST_IDLE_PROBES = 128,
    REBINDING = INT_MIN / 2
};

weir_hint_table weir_lanes_by_handle;
weir_hint_table weir_lanes_by_key;
weir_lane *weir_default_lanes;

/* Guards additions to the list, changes of any lane's key, and the tree of lanes by key. */
static weir_lock registry_lock = {.rank = WEIR_RANK_REGISTRY};
static void *keyed;
static _Atomic(weir_lane *) lanes;  /* Only grows, so it can be walked with no lock. */
static _Atomic(weir_lane *) oldest; /* Where the search for an idle lane goes on. */
static atomic_uint_fast64_t lane_count;
/* Orders registrations. Held across driver calls, but no allocation or free needs it. */
static pthread_mutex_t registration_mutex = PTHREAD_MUTEX_INITIALIZER;
static void *registered; /* The tree of lanes that have registrations, by handle. */

static int compare_keys(const void *a, const void *b)
{
    return weir_compare(((const weir_lane *)a)->key, ((const weir_lane *)b)->key);
}

static int compare_handles(const void *a, const void *b)
{
    return weir_compare((uintptr_t)((const weir_lane *)a)->stream, (uintptr_t)((const weir_lane *)b)->stream);
}

bool weir_lanes_open(void)
{
    weir_default_lanes = weir_metadata_allocate((size_t)weir_driver.device_count * sizeof(weir_lane));
    for (int device = 0; weir_default_lanes && device < weir_driver.device_count; device++) {
        weir_lane *lane = &weir_default_lanes[device];
        weir_lane_init(lane, WEIR_LANE_STREAM, device);
        lane->stream = WEIR_STREAM_LEGACY;
        lane->lends_stream = true;
        atomic_store(&lane->registered, WEIR_STREAM_LEGACY);
    }
    return weir_default_lanes && weir_device_lanes_open();
}

void weir_lanes_close(void)
{
    weir_tree_clear(&keyed);
    weir_tree_clear(&registered);
    for (weir_lane *lane = atomic_exchange(&lanes, NULL), *next; lane; lane = next) {
        next = lane->next;
        weir_lane_drop_fences(lane, true);
        free(lane);
    }
    for (int device = 0; weir_default_lanes && device < weir_driver.device_count; device++)
        weir_lane_drop_fences(&weir_default_lanes[device], true);
    free(weir_default_lanes);
    weir_default_lanes = NULL;
    if (weir_device_lane(0))
        weir_device_lanes_drop_fences();
    weir_device_lanes_close();
    for (size_t index = 0; index < WEIR_COUNT(weir_lanes_by_key); index++) {
        atomic_store(&weir_lanes_by_key[index], NULL);
        atomic_store(&weir_lanes_by_handle[index], NULL);
    }
    atomic_store(&oldest, NULL);
    atomic_store(&lane_count, 0);
}

uint64_t weir_lane_count(void)
{
    return atomic_load(&lane_count);
}

/* The newest hint goes first, and the oldest of a full set drops out. */
static void add_hint(weir_hint_table table, uint64_t key, weir_lane *lane)
{
    _Atomic(weir_lane *) *hints = &table[weir_hint_index(key)];
    weir_lane *moved = lane;
    for (unsigned probe = 0; probe < WEIR_HINT_PROBES; probe++) {
        moved = atomic_exchange(&hints[probe], moved);
        if (!moved || moved == lane)
            break;
    }
}

/* Acquire order: a pin that succeeds sees the key and stream that the last rebinding wrote. */
static bool try_pin(weir_lane *lane)
{
    if (atomic_fetch_add_explicit(&lane->pins, 1, memory_order_acquire) >= 0)
        return true;
    weir_lane_release(lane);
    return false;
}

static bool pin_if_keyed(weir_lane *lane, uint64_t key)
{
    if (!lane || atomic_load(&lane->key) != key || !try_pin(lane))
        return false;
    if (atomic_load(&lane->key) == key)
        return true;
    weir_lane_release(lane);
    return false;
}

static weir_lane *pin_registered(void *stream)
{
    weir_lane *lane = weir_lane_hint(stream);
    if (!lane || !try_pin(lane))
        return NULL;
    if (weir_lane_is_registered_as(lane, stream))
        return lane;
    weir_lane_release(lane);
    return NULL;
}

static weir_lane *pin_hinted(uint64_t key)
{
    _Atomic(weir_lane *) *hints = &weir_lanes_by_key[weir_hint_index(key)];
    for (unsigned probe = 0; probe < WEIR_HINT_PROBES; probe++) {
        weir_lane *lane = atomic_load(&hints[probe]);
        if (pin_if_keyed(lane, key))
            return lane;
    }
    return NULL;
}

/* Under the registry lock, so no lane is changing its key. */
static weir_lane *pin_keyed(uint64_t key)
{
    weir_lane *lane = weir_tree_find(&keyed, &(weir_lane){.key = key}, compare_keys);
    return pin_if_keyed(lane, key) ? lane : NULL;
}

/* Under the registry lock. If the host is out of memory, this is false and the lane has no key. */
static bool set_key(weir_lane *lane, uint64_t key)
{
    if (lane->key)
        tdelete(lane, &keyed, compare_keys);
    atomic_store(&lane->key, key);
    if (key && tsearch(lane, &keyed, compare_keys))
        return true;
    atomic_store(&lane->key, 0);
    return false;
}

static weir_moment last_sealed(weir_lane *lane)
{
    weir_lock_acquire(&lane->lock);
    weir_moment moment = {lane, lane->sealed};
    weir_lock_release(&lane->lock);
    return moment;
}

/* A lane of the device that looked unused and idle, or NULL. Lanes take turns, so busy streams mostly keep theirs. */
static weir_status find_idle_lane(int device, weir_lane **idle)
{
    *idle = NULL;
    uint64_t count = weir_lane_count();
    for (uint64_t step = 0; count >= KEPT_LANES && step < MOST_IDLE_PROBES && !*idle; step++) {
        weir_lane *lane = atomic_load(&oldest);
        lane = lane ? lane : atomic_load(&lanes);
        atomic_store(&oldest, lane->next);
        if (lane->device != device || atomic_load(&lane->pins) != 0)
            continue;
        weir_moment moment = last_sealed(lane);
        WEIR_TRY(weir_moment_poll(moment));
        moment.epoch = weir_max(moment.epoch, atomic_load(&lane->unsealed));
        *idle = weir_moment_passed(moment) ? lane : NULL;
    }
    return WEIR_OK;
}

/* Under the registry lock. Leaves the lane pinned and with no key. */
static bool take_over(weir_lane *lane)
{
    int unpinned = 0;
    if (!atomic_compare_exchange_strong(&lane->pins, &unpinned, REBINDING))
        return false;
    weir_lock_acquire(&lane->lock);
    bool idle = weir_max(lane->sealed, lane->unsealed) <= weir_lane_completed(lane) && lane->borrowers == 0;
    if (idle)
        set_key(lane, 0);
    weir_lock_release(&lane->lock);
    atomic_fetch_add(&lane->pins, idle - REBINDING);
    return idle;
}

/* The same for a new lane. */
static weir_lane *add_lane(int device)
{
    weir_lane *lane = weir_metadata_allocate(sizeof *lane);
    if (!lane)
        return NULL;
    weir_lane_init(lane, WEIR_LANE_STREAM, device);
    lane->next = atomic_load(&lanes);
    atomic_store(&lane->pins, 1);
    atomic_store(&lanes, lane);
    atomic_fetch_add(&lane_count, 1);
    return lane;
}

static weir_lane *bind(weir_lane *lane, uint64_t key, void *stream)
{
    if (!lane)
        return NULL;
    weir_lock_acquire(&lane->lock);
    lane->stream = stream;
    bool bound = set_key(lane, key);
    weir_lock_release(&lane->lock);
    if (!bound)
        weir_lane_release(lane);
    return bound ? lane : NULL;
}

static weir_status acquire_by_key(uint64_t key, void *stream, int device, weir_lane **lane)
{
    *lane = pin_hinted(key);
    if (*lane)
        return WEIR_OK;
    weir_lock_acquire(&registry_lock);
    *lane = pin_keyed(key);
    weir_lock_release(&registry_lock);
    if (!*lane && device == WEIR_NO_DEVICE)
        WEIR_TRY(weir_driver.stream_device(stream, &device));
    /* If another thread got to the idle lane first, look again: a lane that is added stays for good. */
    for (bool searching = !*lane; searching;) {
        weir_lane *idle;
        WEIR_TRY(find_idle_lane(device, &idle));
        weir_lock_acquire(&registry_lock);
        *lane = pin_keyed(key);
        searching = !*lane && idle && !take_over(idle);
        if (!*lane && !searching)
            *lane = bind(idle ? idle : add_lane(device), key, stream);
        weir_lock_release(&registry_lock);
    }
    if (!*lane)
        return weir_fail_metadata();
    add_hint(weir_lanes_by_key, key, *lane);
    return WEIR_OK;
}

/* With no ids, a lane stands for every stream that ever has this handle on this device. */
static uint64_t key_without_id(const void *stream, int device)
{
    static atomic_uint_fast64_t threads_seen;
    static _Thread_local uint64_t thread_number;
    uint64_t name = (uintptr_t)stream * 2;
    if (stream == WEIR_STREAM_PER_THREAD) {
        if (!thread_number)
            thread_number = atomic_fetch_add(&threads_seen, 1) + 1;
        name = thread_number * 2 + 1;
    }
    return name * WEIR_MAX_DEVICES + (uint64_t)device;
}

static weir_status acquire_without_id(void *stream, int device, weir_lane **lane)
{
    if (device == WEIR_NO_DEVICE)
        WEIR_TRY(weir_driver.stream_device(stream, &device));
    WEIR_TRY(acquire_by_key(key_without_id(stream, device), stream, device, lane));
    /* This may be a new stream. Putting it behind the old one keeps the lane a single sequence. */
    weir_status status = weir_lane_follow_itself(*lane);
    if (status != WEIR_OK)
        weir_lane_release(*lane);
    return status;
}

weir_status weir_lane_acquire(void *stream, int device, weir_lane **lane)
{
    if (weir_stream_handle(stream) == WEIR_STREAM_LEGACY) {
        if (device == WEIR_CURRENT_DEVICE)
            WEIR_TRY(weir_driver.current_device(&device));
        *lane = &weir_default_lanes[device];
        try_pin(*lane);
        return WEIR_OK;
    }
    *lane = pin_registered(stream);
    if (*lane)
        return WEIR_OK;

    weir_stream_state state;
    device = WEIR_NO_DEVICE;
    if (stream == WEIR_STREAM_PER_THREAD)
        WEIR_TRY(weir_driver.current_device(&device));
    WEIR_TRY(weir_driver.stream_inspect(device, stream, &state));
    if (state.capturing)
        return WEIR_OK;
    WEIR_TRY(weir_driver.has_stream_ids ? acquire_by_key(state.id + 1, stream, device, lane)
                                        : acquire_without_id(stream, device, lane));
    if (weir_lane_is_registered_as(*lane, stream)) /* Newer hints pushed its own out. */
        add_hint(weir_lanes_by_handle, (uintptr_t)stream, *lane);
    weir_moment frees = {*lane, atomic_load(&(*lane)->unsealed)};
    weir_status status = weir_moment_is_beyond_horizon(frees) ? weir_lane_mark(*lane, true, &frees.epoch) : WEIR_OK;
    if (status != WEIR_OK)
        weir_lane_release(*lane);
    return status;
}

static void set_registered(weir_lane *lane, void *stream)
{
    weir_lock_acquire(&lane->lock);
    atomic_store(&lane->registered, stream);
    lane->lends_stream = lane->lends_stream || stream != NULL;
    weir_lock_release(&lane->lock);
}

static weir_lane *find_registered(const void *stream)
{
    return weir_tree_find(&registered, &(weir_lane){.stream = (void *)stream}, compare_handles);
}

weir_status weir_lane_register(void *stream, bool promised)
{
    weir_lane *lane;
    WEIR_TRY(weir_lane_acquire(stream, WEIR_CURRENT_DEVICE, &lane));
    if (!lane)
        return weir_fail(WEIR_ERR_STATE, "stream %p is capturing; register it after the capture has ended", stream);
    pthread_mutex_lock(&registration_mutex);
    weir_lane **entry = tsearch(lane, &registered, compare_handles);
    if (entry) {
        *entry = lane;         /* It may have named a stream that was destroyed behind weir's back. */
        lane->registrations++; /* Each keeps its pin. */
        lane->promises += promised;
    }
    if (entry && promised) {
        set_registered(lane, stream);
        add_hint(weir_lanes_by_handle, (uintptr_t)stream, lane);
    }
    pthread_mutex_unlock(&registration_mutex);
    if (entry)
        return WEIR_OK;
    weir_lane_release(lane);
    return weir_fail_metadata();
}

/* Afterwards no thread is using the handle on another's behalf, so the caller may destroy the stream. */
static void stop_lending(weir_lane *lane)
{
    bool borrowed = true;
    for (unsigned round = 0; borrowed; weir_back_off(&round)) {
        weir_lock_acquire(&lane->lock);
        lane->lends_stream = false;
        borrowed = lane->borrowers > 0;
        weir_lock_release(&lane->lock);
    }
}

/* From the first step on, calls record their own fences. One more fence covers the frees that did not. */
static weir_status end_registration(weir_lane *lane, void *stream)
{
    uint64_t epoch;
    set_registered(lane, NULL);
    weir_status status = weir_lane_mark(lane, true, &epoch);
    if (status == WEIR_OK && last_sealed(lane).epoch < epoch)
        status =
            weir_fail(WEIR_ERR_STATE, "stream %p is capturing; unregister a stream before capturing on it", stream);
    if (status == WEIR_OK)
        stop_lending(lane);
    else
        set_registered(lane, stream);
    return status;
}

unsigned weir_lane_registrations(const void *stream)
{
    pthread_mutex_lock(&registration_mutex);
    const weir_lane *lane = find_registered(stream);
    unsigned count = lane ? lane->registrations : 0;
    pthread_mutex_unlock(&registration_mutex);
    return count;
}

weir_status weir_stream_locate(void *stream, int *device)
{
    if (weir_stream_handle(stream) == WEIR_STREAM_LEGACY || stream == WEIR_STREAM_PER_THREAD)
        return weir_driver.current_device(device);
    const weir_lane *lane = weir_lane_hint(stream);
    if (!lane)
        return weir_driver.stream_device(stream, device);
    *device = lane->device;
    return WEIR_OK;
}

bool weir_lane_is_registered_on(const void *stream, int device)
{
    pthread_mutex_lock(&registration_mutex);
    const weir_lane *lane = find_registered(stream);
    pthread_mutex_unlock(&registration_mutex);
    return lane && lane->device == device;
}

static void drop_registration(weir_lane *lane)
{
    if (--lane->registrations == 0 && find_registered(lane->stream) == lane)
        tdelete(lane, &registered, compare_handles);
    weir_lane_release(lane);
}

static weir_status unregister(weir_lane *lane, bool promised)
{
    if (lane->promises > 0 && (promised || lane->promises == lane->registrations)) {
        if (lane->promises == 1)
            WEIR_TRY(end_registration(lane, lane->stream));
        lane->promises--;
    }
    drop_registration(lane);
    return WEIR_OK;
}

weir_status weir_lane_unregister(void *stream, bool promised)
{
    pthread_mutex_lock(&registration_mutex);
    weir_lane *lane = find_registered(stream);
    weir_status status =
        lane ? unregister(lane, promised) : weir_fail(WEIR_ERR_INVALID, "stream %p is not registered", stream);
    pthread_mutex_unlock(&registration_mutex);
    return status;
}

void weir_lanes_forget(int device, bool intact)
{
    pthread_mutex_lock(&registration_mutex);
    for (weir_lane *lane = atomic_load(&lanes); lane; lane = lane->next) {
        if (lane->device != device)
            continue;
        set_registered(lane, NULL);
        stop_lending(lane);
        for (lane->promises = 0; lane->registrations > 0;)
            drop_registration(lane);
        weir_lane_drop_fences(lane, intact);
        weir_lock_acquire(&registry_lock);
        set_key(lane, 0);
        weir_lock_release(&registry_lock);
    }
    weir_lane_drop_fences(&weir_default_lanes[device], intact);
    weir_lane_drop_fences(weir_device_lane(device), intact);
    weir_device_drop_scrap(device, intact);
    pthread_mutex_unlock(&registration_mutex);
}
