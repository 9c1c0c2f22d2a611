#include "preload/quick.h"

#include "preload/notes.h"
#include "preload/pool.h"
#include "preload/resets.h"
#include "preload/streams.h"
#include "preload/tally.h"

#define INLINE static inline __attribute__((always_inline))

INLINE bool is_allowed(const preload_function *function)
{
    return preload_is_pooling_for(function->vendor) && !preload_capture_is_open();
}

/* Pooling has started, so it has been found. */
INLINE const weir_entry_points *found_weir(void)
{
    return atomic_load_explicit(&preload_found_weir, memory_order_relaxed);
}

INLINE bool take(preload_voucher voucher, preload_word ptr, size_t bytes)
{
    void *block = found_weir()->take_cached(voucher.key, voucher.device, bytes,
                                            preload_device_alignment(bytes, preload_page_bytes));
    if (!block)
        return false;
    if (!preload_lacks_note(block)) /* The last owner called weir_free. */
        preload_note_drop(block);
    *(void **)ptr = block;
    return true;
}

bool preload_quick_allocate(preload_function *function, preload_word ptr, preload_word bytes)
{
    if (!ptr || !is_allowed(function))
        return false;
    uint64_t began = preload_tally_begin_quick();
    int device = preload_known_device(function->vendor, &(uint64_t){0});
    if (device < 0 || !take((preload_voucher){WEIR_KEY_OF_NO_STREAM, device}, ptr, bytes))
        return false;
    preload_tally_quick_allocation(preload_driver_price(WEIR_DEVICE, bytes, false), began);
    return true;
}

/* `handle` is NULL for the device's current memory pool. */
INLINE bool allocate_in_order(preload_function *function, preload_word ptr, size_t bytes, const void *handle,
                              void *stream)
{
    if (!ptr || !is_allowed(function))
        return false;
    uint64_t began = preload_tally_begin_quick();
    preload_voucher voucher = preload_vouch_for(function, stream);
    if (!voucher.key)
        return false;
    const preload_device_pools *pools = &preload_pools_of[voucher.device];
    preload_memory_pool *pool = atomic_load(&pools->marked);
    if (!pool || (handle ? handle != atomic_load(&pool->handle) : pool != atomic_load(&pools->current)) ||
        !preload_memory_pool_is_plain(pool, voucher.device) || !take(voucher, ptr, bytes))
        return false;
    preload_memory_pool_take(pool, bytes);
    preload_tally_quick_allocation(preload_driver_price(WEIR_DEVICE, bytes, true), began);
    return true;
}

bool preload_quick_allocate_async(preload_function *function, preload_word ptr, preload_word bytes, preload_word stream)
{
    return allocate_in_order(function, ptr, bytes, NULL, (void *)stream);
}

bool preload_quick_allocate_from_pool(preload_function *function, preload_word ptr, preload_word bytes,
                                      preload_word pool, preload_word stream)
{
    return pool && allocate_in_order(function, ptr, bytes, (void *)pool, (void *)stream);
}

bool preload_quick_free_async(preload_function *function, preload_word ptr, preload_word stream)
{
    if (!is_allowed(function) || !preload_lacks_note((void *)ptr))
        return false;
    uint64_t began = preload_tally_begin_quick();
    preload_voucher voucher = preload_vouch_for(function, (void *)stream);
    size_t bytes = voucher.key ? found_weir()->put_cached(voucher.key, voucher.device, (void *)ptr) : 0;
    if (bytes == 0)
        return false;
    preload_memory_pool_give(atomic_load(&preload_pools_of[voucher.device].marked), bytes);
    preload_tally_end_quick(began);
    return true;
}
