#include "lib/supply/supply.h"

#include <stdlib.h>

#include "lib/base/metadata.h"
#include "lib/base/status.h"
#include "lib/supply/callback.h"
#include "lib/supply/share.h"

typedef struct weir_leftover {
    weir_allocation memory;
    struct weir_leftover *next;
} weir_leftover;

void weir_supply_open(weir_supply *supply, size_t own_limit)
{
    supply->ledger = (weir_ledger){.parent = weir_shared_ledger(supply->kind, supply->device), .limit = own_limit};
    supply->lock.rank = WEIR_RANK_SEGMENTS;
    supply->watchers.mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    bool at_once = supply->kind == WEIR_HOST || (supply->kind == WEIR_DEVICE && weir_driver.release_at_once);
    atomic_store(&supply->release_waits, !at_once || !weir_origin_is_driver(&supply->origin));
}

/* What other threads have reserved counts too, since the driver may not have heard of it yet. */
static weir_status find_claims(weir_supply *supply, size_t *claimed, size_t *free_bytes)
{
    size_t reserved = weir_ledger_read(supply->ledger.parent).reserved;
    *claimed = WEIR_LIVE_OPTION(supply->config, headroom) + weir_round_up(reserved, WEIR_DEVICE_PAGE);
    return weir_driver.device_free_bytes(supply->device, free_bytes);
}

weir_status weir_supply_room(weir_supply *supply, size_t *room)
{
    size_t claimed = 0;
    size_t free_bytes = WEIR_MAX_BYTES;
    if (supply->kind == WEIR_DEVICE)
        WEIR_TRY(find_claims(supply, &claimed, &free_bytes));
    weir_ledger_tightest(&supply->ledger, room);
    *room = weir_min(*room, weir_excess(free_bytes, claimed)) & ~(WEIR_ALIGNMENT - 1);
    return WEIR_OK;
}

weir_status weir_supply_fair_share(weir_supply *supply, size_t *bytes)
{
    weir_portion portion = {atomic_load(&supply->fair_share), 0};
    if (portion.bytes == 0)
        WEIR_TRY(weir_share_divide(supply->kind, supply->device, supply->ranks_per_device, WEIR_WHOLE_SHARE, &portion));
    atomic_store(&supply->fair_share, *bytes = portion.bytes);
    return WEIR_OK;
}

weir_status weir_supply_admit_peers(const weir_supply *supply)
{
    for (int device = 0; supply->config->peer_access && device < weir_driver.device_count; device++) {
        bool possible = device == supply->device;
        if (!possible && weir_driver.enable_peer)
            WEIR_TRY(weir_driver.enable_peer(device, supply->device, &possible));
        if (!possible)
            return weir_fail(WEIR_ERR_UNSUPPORTED,
                             "device %d of the %s backend cannot reach the memory of device %d; turn peer_access off "
                             "and copy instead, or hide the device from the process",
                             device, weir_driver.name, supply->device);
    }
    return WEIR_OK;
}

weir_status weir_supply_begin_growth(weir_supply *supply, size_t bytes, bool *allowed)
{
    size_t claimed;
    size_t free_bytes;
    if (weir_in_callback())
        return weir_fail(WEIR_ERR_STATE, "a function that supplies or watches segments cannot allocate from weir");
    /* Each time, since a reset ends the access. */
    WEIR_TRY(weir_supply_admit_peers(supply));
    *allowed = weir_ledger_begin_growth(&supply->ledger, bytes);
    if (!*allowed || bytes == 0 || WEIR_LIVE_OPTION(supply->config, headroom) == 0)
        return WEIR_OK;
    weir_status status = find_claims(supply, &claimed, &free_bytes);
    *allowed = status == WEIR_OK && free_bytes >= claimed;
    if (!*allowed)
        weir_ledger_end_growth(&supply->ledger, bytes, false);
    return status;
}

weir_status weir_supply_advise(const weir_supply *supply, const weir_allocation *allocation)
{
    static const weir_advice advice_of[] = {[WEIR_ARENA_READ_MOSTLY] = WEIR_ADVISE_READ_MOSTLY,
                                            [WEIR_ARENA_PREFER_DEVICE] = WEIR_ADVISE_PREFERRED_LOCATION,
                                            [WEIR_ARENA_PREFER_HOST] = WEIR_ADVISE_PREFERRED_LOCATION,
                                            [WEIR_ARENA_ACCESSED_BY_DEVICE] = WEIR_ADVISE_ACCESSED_BY};
    size_t option = supply->config->advice;
    if (option == WEIR_ARENA_ADVICE_NONE)
        return WEIR_OK;
    return weir_driver.advise(supply->device, allocation->base, allocation->bytes, advice_of[option],
                              option == WEIR_ARENA_PREFER_HOST ? WEIR_CPU : supply->device);
}

/* The watchers hear of it before the maps do, so that under the preload the driver answers their questions about it. */
static weir_status adopt_locked(weir_supply *supply, const weir_allocation *memory, weir_segment **segment)
{
    struct weir_token *tokens;
    WEIR_TRY(weir_watchers_announce(&supply->watchers, memory, &tokens));
    *segment = weir_segment_create(
        &(weir_segment_facts){(uintptr_t)memory->base, memory->bytes, supply->owner, supply->kind, supply->device});
    if (!*segment) {
        weir_tokens_withdraw(tokens, memory);
        return weir_fail_metadata();
    }
    weir_watchers_swap_tokens(&supply->watchers, *segment, tokens);
    weir_lock_acquire(&supply->lock);
    LIST_INSERT_HEAD(&supply->segments, *segment, link);
    weir_lock_release(&supply->lock);
    return WEIR_OK;
}

weir_status weir_supply_adopt(weir_supply *supply, const weir_allocation *memory, weir_segment **segment)
{
    *segment = NULL;
    pthread_mutex_lock(&supply->watchers.mutex);
    weir_status status = adopt_locked(supply, memory, segment);
    pthread_mutex_unlock(&supply->watchers.mutex);
    return status;
}

weir_allocation weir_supply_disown(weir_supply *supply, weir_segment *segment)
{
    weir_allocation memory = weir_segment_memory(segment);
    pthread_mutex_lock(&supply->watchers.mutex);
    weir_lock_acquire(&supply->lock);
    LIST_REMOVE(segment, link);
    weir_lock_release(&supply->lock);
    struct weir_token *tokens = weir_watchers_swap_tokens(&supply->watchers, segment, NULL);
    weir_segment_destroy(segment);
    weir_tokens_withdraw(tokens, &memory);
    pthread_mutex_unlock(&supply->watchers.mutex);
    return memory;
}

static void push_leftover(weir_supply *supply, weir_leftover *leftover)
{
    weir_lock_acquire(&supply->lock);
    leftover->next = supply->leftovers;
    supply->leftovers = leftover;
    weir_lock_release(&supply->lock);
}

static weir_leftover *pop_leftover(weir_supply *supply)
{
    weir_lock_acquire(&supply->lock);
    weir_leftover *leftover = supply->leftovers;
    if (leftover) {
        supply->leftovers = leftover->next;
        weir_ledger_begin_release();
    }
    weir_lock_release(&supply->lock);
    return leftover;
}

/* NULL if the host is out of memory. The ledger must count it before it is pushed. */
static weir_leftover *new_leftover(const weir_allocation *memory)
{
    weir_leftover *leftover = weir_metadata_allocate(sizeof *leftover);
    if (leftover)
        leftover->memory = *memory;
    return leftover;
}

weir_status weir_supply_take(weir_supply *supply, size_t bytes, weir_segment **segment)
{
    const weir_arena_config *config = supply->config;
    bool allowed;
    *segment = NULL;
    WEIR_TRY(weir_supply_begin_growth(supply, bytes, &allowed));
    if (!allowed)
        return WEIR_OK;
    weir_allocation memory = {.kind = supply->kind,
                              .device = supply->device,
                              .bytes = bytes,
                              .mapped = config->mapped,
                              .write_combined = config->write_combined,
                              .huge_pages = config->huge_pages,
                              .coarse = config->coarse_grained || config->non_coherent};
    weir_status status = weir_origin_allocate(&supply->origin, &memory);
    if (status == WEIR_OK && memory.base)
        status = weir_supply_advise(supply, &memory);
    if (status == WEIR_OK && memory.base)
        status = weir_supply_adopt(supply, &memory, segment);
    if (*segment)
        return WEIR_OK;
    bool stuck =
        memory.base && weir_origin_release(&supply->origin, &memory, !atomic_load(&supply->release_waits)) != WEIR_OK;
    weir_leftover *leftover = stuck ? new_leftover(&memory) : NULL;
    weir_ledger_end_growth(&supply->ledger, bytes, leftover != NULL);
    if (leftover)
        push_leftover(supply, leftover);
    return status;
}

weir_status weir_supply_give_back(weir_supply *supply, weir_segment *segment, bool at_once, weir_segment **kept)
{
    weir_allocation memory = weir_supply_disown(supply, segment);
    weir_status status = weir_origin_release(&supply->origin, &memory, at_once);
    *kept = NULL;
    if (status == WEIR_ERR_UNSUPPORTED)
        atomic_store(&supply->release_waits, true);
    if (status != WEIR_OK && weir_supply_adopt(supply, &memory, kept) == WEIR_OK)
        return status;
    weir_leftover *leftover = status == WEIR_OK ? NULL : new_leftover(&memory);
    if (leftover)
        push_leftover(supply, leftover);
    weir_ledger_end_release(&supply->ledger, memory.bytes,
                            status == WEIR_OK ? WEIR_SEGMENT_RETURNED
                            : leftover        ? WEIR_SEGMENT_KEPT
                                              : WEIR_SEGMENT_LOST);
    return status;
}

static void end_drop(weir_supply *supply, const weir_allocation *memory, bool intact)
{
    bool returned = intact && weir_origin_release(&supply->origin, memory, false) == WEIR_OK;
    if (!returned)
        weir_origin_forget(&supply->origin, memory);
    weir_ledger_end_release(&supply->ledger, memory->bytes, returned ? WEIR_SEGMENT_RETURNED : WEIR_SEGMENT_LOST);
}

void weir_supply_drop(weir_supply *supply, const weir_allocation *memory, bool intact)
{
    weir_ledger_begin_release();
    end_drop(supply, memory, intact);
}

weir_status weir_supply_release_leftovers(weir_supply *supply, size_t *released)
{
    weir_status status = WEIR_OK;
    weir_leftover *refused = NULL;
    for (weir_leftover *leftover; (leftover = pop_leftover(supply));) {
        weir_status outcome = weir_origin_release(&supply->origin, &leftover->memory, false);
        if (outcome == WEIR_OK) {
            weir_ledger_end_release(&supply->ledger, leftover->memory.bytes, WEIR_SEGMENT_RETURNED);
            *released += leftover->memory.bytes;
            free(leftover);
        } else {
            status = outcome;
            leftover->next = refused;
            refused = leftover;
        }
    }
    for (weir_leftover *next; refused; refused = next) {
        next = refused->next;
        push_leftover(supply, refused);
        weir_ledger_end_release(&supply->ledger, 0, WEIR_SEGMENT_KEPT);
    }
    return status;
}

void weir_supply_drop_leftovers(weir_supply *supply, bool intact)
{
    for (weir_leftover *leftover; (leftover = pop_leftover(supply)); free(leftover))
        end_drop(supply, &leftover->memory, intact);
}
