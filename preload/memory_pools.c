#include "preload/memory_pools.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "preload/handlers.h"
#include "preload/peers.h"
#include "preload/pool.h"

/* CUDA and HIP agree on these constants and structures. */
enum {
    PINNED_ALLOCATION = 1,
    DEVICE_LOCATION = 1,
    RESERVED_NOW = 5,
    RESERVED_PEAK = 6,
    USED_NOW = 7,
    USED_PEAK = 8
};

typedef struct {
    int type;
    int id;
} location;

typedef struct {
    int allocation_type;
    int handle_types;
    location where;
    unsigned char wishes[72]; /* A limit, a usage, and whatever later releases add. */
} properties;

typedef struct {
    location where;
    int flags;
} access_description;

enum {
    UNPLACED = -1, /* It was not seen being created. It may be a device's default pool. */
    NOT_PLAIN = -2
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* For changes to these two. */
static _Atomic(preload_memory_pool *) pools;
preload_device_pools preload_pools_of[PRELOAD_MAX_DEVICES];

static preload_memory_pool *find(const void *handle)
{
    preload_memory_pool *pool = handle ? atomic_load(&pools) : NULL;
    while (pool && atomic_load(&pool->handle) != handle)
        pool = pool->next;
    return pool;
}

/* Under the mutex. NULL if the host is out of memory. */
static preload_memory_pool *find_or_add(void *handle)
{
    preload_memory_pool *pool = find(handle);
    if (pool || !handle)
        return pool;
    for (pool = atomic_load(&pools); pool && (atomic_load(&pool->handle) || atomic_load(&pool->used) > 0);)
        pool = pool->next;
    if (!pool) {
        pool = calloc(1, sizeof *pool);
        if (!pool)
            return NULL;
        pool->next = atomic_load(&pools);
        atomic_store(&pools, pool);
    }
    atomic_store(&pool->device, UNPLACED);
    atomic_store(&pool->users, 0);
    atomic_store(&pool->peaks[0], 0);
    atomic_store(&pool->peaks[1], 0);
    atomic_store(&pool->handle, handle);
    return pool;
}

static preload_memory_pool *meet(const preload_vendor *vendor, int device, void *handle)
{
    pthread_mutex_lock(&mutex);
    preload_memory_pool *own = find_or_add(vendor->memory_pool(device, false));
    if (own)
        atomic_store(&own->device, device);
    preload_memory_pool *pool = handle ? find(handle) : find_or_add(vendor->memory_pool(device, true));
    if (!handle)
        atomic_store(&preload_pools_of[device].current, pool);
    pthread_mutex_unlock(&mutex);
    return pool;
}

preload_memory_pool *preload_plain_memory_pool(const preload_vendor *vendor, int device, void *handle)
{
    preload_memory_pool *pool = handle ? find(handle) : atomic_load(&preload_pools_of[device].current);
    if (!pool || atomic_load(&pool->device) == UNPLACED)
        pool = meet(vendor, device, handle);
    if (!pool || !preload_memory_pool_is_plain(pool, device))
        return NULL;
    if (!atomic_load(&preload_pools_of[device].marked))
        atomic_compare_exchange_strong(&preload_pools_of[device].marked, &(preload_memory_pool *){NULL}, pool);
    return pool;
}

void *preload_memory_pool_handle(const preload_memory_pool *pool)
{
    return atomic_load(&pool->handle);
}

bool preload_memory_pools_have_blocks(void)
{
    const preload_memory_pool *pool = atomic_load(&pools);
    while (pool && atomic_load(&pool->used) == 0)
        pool = pool->next;
    return pool != NULL;
}

void preload_memory_pools_forget(int device)
{
    preload_memory_pool *pool = atomic_load(&preload_pools_of[device].marked);
    if (pool && atomic_load(&pool->device) == device)
        atomic_store(&pool->used, 0);
}

static int device_at(location where)
{
    return where.type == DEVICE_LOCATION && where.id >= 0 && where.id < PRELOAD_MAX_DEVICES ? where.id : NOT_PLAIN;
}

int preload_create_pool(const preload_call *call)
{
    static const properties none;
    const properties *asked = (const properties *)call->words[1];
    int result = preload_retry(call);
    if (result != PRELOAD_SUCCESS)
        return result;
    bool plain = asked->allocation_type == PINNED_ALLOCATION && asked->handle_types == 0 &&
                 memcmp(asked->wishes, none.wishes, sizeof none.wishes) == 0;
    pthread_mutex_lock(&mutex);
    preload_memory_pool *pool = find_or_add(*(void **)call->words[0]);
    if (pool)
        atomic_store(&pool->device, plain ? device_at(asked->where) : NOT_PLAIN);
    pthread_mutex_unlock(&mutex);
    return result;
}

/* The handle is struck out first, since the driver may at once give it to another thread's new pool. */
int preload_destroy_pool(const preload_call *call)
{
    void *handle = (void *)call->words[0];
    preload_memory_pool *pool = find(handle);
    if (pool) {
        atomic_fetch_add(&pool->used, 1); /* Keeps the record from being used again. */
        atomic_store(&pool->handle, NULL);
    }
    int result = preload_choose_pool(call);
    if (pool) {
        atomic_store(&pool->handle, result == PRELOAD_SUCCESS ? NULL : handle);
        atomic_fetch_sub(&pool->used, 1);
    }
    return result;
}

int preload_choose_pool(const preload_call *call)
{
    int result = preload_forward(call);
    pthread_mutex_lock(&mutex);
    for (size_t device = 0; device < PRELOAD_MAX_DEVICES; device++)
        atomic_store(&preload_pools_of[device].current, NULL);
    pthread_mutex_unlock(&mutex);
    return result;
}

/* Later blocks are the driver's. Those that weir has served become reachable as all the device's memory does. */
int preload_set_pool_access(const preload_call *call)
{
    const access_description *descriptions = (const access_description *)call->words[1];
    int result = preload_retry(call);
    if (result != PRELOAD_SUCCESS)
        return result;
    pthread_mutex_lock(&mutex);
    preload_memory_pool *pool = find_or_add((void *)call->words[0]);
    pthread_mutex_unlock(&mutex);
    if (!pool)
        return preload_vendor_of(call)->fail(PRELOAD_OUT_OF_MEMORY);
    for (size_t index = 0; index < call->words[2] && result == PRELOAD_SUCCESS; index++) {
        int user = device_at(descriptions[index].where);
        int owner = atomic_load(&pool->device);
        if (descriptions[index].flags == 0)
            continue;
        atomic_fetch_or(&pool->users, user < 0 ? UINT64_MAX : 1ULL << user);
        if (user >= 0 && user != owner && atomic_load(&pool->used) > 0 && !preload_admit_peer(user, owner))
            result = preload_vendor_of(call)->fail(PRELOAD_NOT_SUPPORTED);
    }
    return result;
}

static atomic_uint_fast64_t *figure_of(const preload_call *call)
{
    preload_memory_pool *pool = find((void *)call->words[0]);
    unsigned name = (unsigned)call->words[1];
    if (!pool || name < RESERVED_NOW || name > USED_PEAK)
        return NULL;
    return name == RESERVED_NOW || name == USED_NOW ? &pool->used : &pool->peaks[name == USED_PEAK];
}

/* weir's idle memory counts as free on the device, and so is reserved by no pool. */
int preload_pool_attribute(const preload_call *call)
{
    int result = preload_forward(call);
    const atomic_uint_fast64_t *figure = result == PRELOAD_SUCCESS ? figure_of(call) : NULL;
    if (figure)
        *(uint64_t *)call->words[2] += atomic_load(figure);
    return result;
}

/* The vendor lets only a peak be set, and only to start it afresh. */
int preload_set_pool_attribute(const preload_call *call)
{
    unsigned name = (unsigned)call->words[1];
    int result = preload_forward(call);
    preload_memory_pool *pool = result == PRELOAD_SUCCESS ? find((void *)call->words[0]) : NULL;
    if (pool && (name == RESERVED_PEAK || name == USED_PEAK))
        atomic_store(&pool->peaks[name == USED_PEAK], atomic_load(&pool->used));
    return result;
}

int preload_trim_pool(const preload_call *call)
{
    int result = preload_forward(call);
    const preload_memory_pool *pool = result == PRELOAD_SUCCESS ? find((void *)call->words[0]) : NULL;
    int device = pool ? atomic_load(&pool->device) : UNPLACED;
    if (device < 0 || !preload_weir()->runs_on(preload_vendor_of(call)->backend))
        return result;
    if (preload_enter_pool()) {
        preload_weir()->trim_device(device, call->words[1]);
        preload_leave_pool();
    }
    return result;
}
