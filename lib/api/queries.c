/* queries.c: the exported pointer queries. */
#include "lib/api/arguments.h"
#include "lib/backend/backend.h"
#include "lib/heap/live.h"
#include "lib/runtime/runtime.h"

static WEIR_NOINLINE weir_status ask_driver(const void *ptr, weir_segment_facts *facts)
{
    *facts = (weir_segment_facts){.kind = WEIR_HOST, .device = WEIR_NO_DEVICE};
    if (!ptr)
        return WEIR_OK;
    bool forbidden;
    WEIR_TRY(weir_runtime_forbids_gpu(&forbidden));
    if (forbidden)
        return WEIR_OK;
    WEIR_TRY(weir_runtime_reach(WEIR_STAGE_RUNNING));
    weir_allocation found;
    WEIR_TRY(weir_driver.query_pointer(ptr, &found));
    *facts = (weir_segment_facts){(uintptr_t)found.base, found.bytes, NULL, found.kind, found.device};
    return WEIR_OK;
}

static WEIR_NOINLINE weir_status ask_driver_for_kind(const void *ptr, weir_kind *kind)
{
    weir_segment_facts facts;
    WEIR_TRY(ask_driver(ptr, &facts));
    *kind = facts.kind;
    return WEIR_OK;
}

/* The check comes first because a child has none of its parent's device memory. */
WEIR_INLINE bool is_pooled(const void *ptr, weir_segment_facts *facts)
{
    return weir_runtime_stage() != WEIR_STAGE_FORKED && weir_segment_find((uintptr_t)ptr, facts);
}

WEIR_INLINE weir_status find_kind(const void *ptr, weir_kind *kind)
{
    weir_segment_facts facts;
    if (WEIR_UNLIKELY(!is_pooled(ptr, &facts)))
        return ask_driver_for_kind(ptr, kind);
    *kind = facts.kind;
    return WEIR_OK;
}

weir_status weir_pointer_kind(const void *ptr, weir_kind *kind)
{
    WEIR_REQUIRE(kind);
    return find_kind(ptr, kind);
}

WEIR_INLINE weir_status describe(const void *ptr, weir_segment_facts facts, weir_pointer_attributes *attributes)
{
    attributes->kind = facts.kind;
    attributes->memtype = weir_kind_is_on_device(facts.kind) ? weir_driver.device_memtype : WEIR_MEMTYPE_HOST;
    attributes->device = facts.device;
    attributes->owner = facts.owner;
    attributes->base = (void *)facts.base;
    attributes->base_bytes = facts.bytes;
    attributes->offset = facts.base ? (uintptr_t)ptr - facts.base : 0;
    return WEIR_OK;
}

static WEIR_NOINLINE weir_status describe_foreign(const void *ptr, weir_pointer_attributes *attributes)
{
    weir_segment_facts facts;
    WEIR_TRY(ask_driver(ptr, &facts));
    return describe(ptr, facts, attributes);
}

weir_status weir_pointer_info(const void *ptr, weir_pointer_attributes *attributes)
{
    weir_segment_facts facts;
    WEIR_REQUIRE(attributes);
    WEIR_TRY(weir_check_struct_size(attributes->struct_size, WEIR_END_OF(weir_pointer_attributes, offset)));
    return WEIR_LIKELY(is_pooled(ptr, &facts)) ? describe(ptr, facts, attributes) : describe_foreign(ptr, attributes);
}

weir_status weir_pointer_block(const void *ptr, void **start, size_t *bytes)
{
    WEIR_TRY(weir_runtime_check());
    weir_block *block = weir_block_borrow_around((uintptr_t)ptr);
    if (!block)
        return weir_fail(WEIR_ERR_NOT_OWNED, "%p is in none of weir's live blocks", ptr);
    if (start)
        *start = (void *)weir_block_address(block);
    if (bytes)
        *bytes = block->requested;
    weir_block_return(block);
    return WEIR_OK;
}

/* `kinds` has one bit for each kind that makes the answer true. */
WEIR_INLINE weir_status is_one_of(const void *ptr, unsigned kinds, bool *answer)
{
    weir_kind kind;
    WEIR_TRY(find_kind(ptr, &kind));
    *answer = (kinds >> kind) & 1;
    return WEIR_OK;
}

weir_status weir_pointer_is_device(const void *ptr, bool *answer)
{
    WEIR_REQUIRE(answer);
    return is_one_of(ptr, 1U << WEIR_DEVICE, answer);
}

weir_status weir_pointer_is_managed(const void *ptr, bool *answer)
{
    WEIR_REQUIRE(answer);
    return is_one_of(ptr, 1U << WEIR_MANAGED, answer);
}

weir_status weir_pointer_is_pinned(const void *ptr, bool *answer)
{
    WEIR_REQUIRE(answer);
    return is_one_of(ptr, 1U << WEIR_PINNED, answer);
}

weir_status weir_pointer_is_gpu_accessible(const void *ptr, bool *answer)
{
    WEIR_REQUIRE(answer);
    return is_one_of(ptr, ~(1U << WEIR_HOST), answer);
}

/* Bit 0 says device, the low four bits name the vendor, and the rest refine it. */
enum {
    DEVICE_BIT = 0x1,
    VENDOR_BITS = 0xF
};

bool weir_memtype_is_host(weir_memtype memtype)
{
    return !weir_memtype_is_device(memtype);
}

bool weir_memtype_is_device(weir_memtype memtype)
{
    return ((unsigned)memtype & DEVICE_BIT) != 0;
}

bool weir_memtype_is_cuda(weir_memtype memtype)
{
    return ((unsigned)memtype & VENDOR_BITS) == WEIR_MEMTYPE_CUDA;
}

bool weir_memtype_is_hip(weir_memtype memtype)
{
    return ((unsigned)memtype & VENDOR_BITS) == WEIR_MEMTYPE_HIP;
}

bool weir_memtype_is_sycl(weir_memtype memtype)
{
    return ((unsigned)memtype & VENDOR_BITS) == WEIR_MEMTYPE_SYCL;
}

bool weir_memtype_is_nvshmem(weir_memtype memtype)
{
    return memtype == WEIR_MEMTYPE_NVSHMEM;
}
