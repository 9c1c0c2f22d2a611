#include "lib/supply/supply.h"

#include "lib/base/status.h"
#include "lib/supply/share.h"

void weir_supply_open(weir_supply *supply, size_t own_limit)
{
    supply->ledger = (weir_ledger){.parent = weir_shared_ledger(supply->kind, supply->device), .limit = own_limit};
    supply->lock.rank = WEIR_RANK_SEGMENTS;
    atomic_store(&supply->release_waits,
                 supply->kind != WEIR_HOST && (supply->kind != WEIR_DEVICE || !weir_driver.release_at_once));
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

weir_segment *weir_supply_adopt(weir_supply *supply, void *base, size_t bytes)
{
    weir_segment *segment =
        weir_segment_create(&(weir_segment_facts){(uintptr_t)base, bytes, supply->owner, supply->kind, supply->device});
    weir_lock_acquire(&supply->lock);
    if (segment)
        LIST_INSERT_HEAD(&supply->segments, segment, link);
    weir_lock_release(&supply->lock);
    return segment;
}

weir_status weir_supply_take(weir_supply *supply, size_t bytes, weir_segment **segment)
{
    const weir_arena_config *config = supply->config;
    bool allowed;
    *segment = NULL;
    WEIR_TRY(weir_supply_begin_growth(supply, bytes, &allowed));
    if (!allowed)
        return WEIR_OK;
    weir_allocation allocation = {.kind = supply->kind,
                                  .device = supply->device,
                                  .bytes = bytes,
                                  .mapped = config->mapped,
                                  .write_combined = config->write_combined,
                                  .huge_pages = config->huge_pages,
                                  .coarse = config->coarse_grained || config->non_coherent};
    weir_status status = weir_backend_allocate(&allocation);
    if (status == WEIR_OK && allocation.base) {
        status = weir_supply_advise(supply, &allocation);
        if (status == WEIR_OK && (*segment = weir_supply_adopt(supply, allocation.base, bytes)))
            return WEIR_OK;
        weir_backend_release(&allocation, false);
        status = status == WEIR_OK ? weir_fail_metadata() : status;
    }
    weir_ledger_end_growth(&supply->ledger, bytes, false);
    return status;
}

weir_allocation weir_supply_disown(weir_supply *supply, weir_segment *segment)
{
    weir_allocation allocation = {.kind = supply->kind,
                                  .device = supply->device,
                                  .base = (void *)atomic_load(&segment->base),
                                  .bytes = atomic_load(&segment->bytes)};
    weir_lock_acquire(&supply->lock);
    LIST_REMOVE(segment, link);
    weir_lock_release(&supply->lock);
    weir_segment_destroy(segment);
    return allocation;
}

weir_status weir_supply_give_back(weir_supply *supply, weir_segment *segment, bool at_once, weir_segment **kept)
{
    weir_allocation allocation = weir_supply_disown(supply, segment);
    weir_status status = weir_backend_release(&allocation, at_once);
    *kept = status == WEIR_OK ? NULL : weir_supply_adopt(supply, allocation.base, allocation.bytes);
    if (status == WEIR_ERR_UNSUPPORTED)
        atomic_store(&supply->release_waits, true);
    return status;
}
