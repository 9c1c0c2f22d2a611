/* cuda_managed.c: advice, prefetches and attachment of managed memory. Hints hold for whole pages of the host's size.
 */
#include "test/fake/cuda_state.h"

enum {
    HINT_PAGE = 4096,
    HINTS = CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION + 1
};

/* By attribute. A place is kept as its distance from CU_DEVICE_INVALID, so that zeros mean no hint. */
typedef struct model_page_hints {
    uint16_t of[HINTS];
} page_hints;

_Static_assert(MODEL_MAX_DEVICES - CU_DEVICE_INVALID <= 16, "accessors are bits, by place");

static unsigned place_of(CUdevice device)
{
    return (unsigned)(device - CU_DEVICE_INVALID);
}

static CUdevice device_at(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id
           : location.type >= CU_MEM_LOCATION_TYPE_HOST ? CU_DEVICE_CPU
                                                        : CU_DEVICE_INVALID;
}

static CUresult check_place(CUdevice device)
{
    return device == CU_DEVICE_CPU ? CUDA_SUCCESS : cuda_check_device(device);
}

static CUresult find_pages(uintptr_t address, size_t bytes, page_hints **first, page_hints **last)
{
    model_allocation *found = cuda_allocation_of_kind(address, bytes, MODEL_MANAGED);
    CHECKED(found && bytes > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    if (!found->page_hints)
        found->page_hints = model_new((found->bytes / HINT_PAGE + 1) * sizeof(page_hints));
    *first = found->page_hints + (address - found->base) / HINT_PAGE;
    *last = found->page_hints + (address - found->base + bytes - 1) / HINT_PAGE;
    return CUDA_SUCCESS;
}

static CUresult change_hint(uintptr_t address, size_t bytes, unsigned attribute, unsigned cleared, unsigned set)
{
    page_hints *page;
    page_hints *last;
    CHECKED(find_pages(address, bytes, &page, &last));
    for (; page <= last; page++)
        page->of[attribute] = (uint16_t)((page->of[attribute] & ~cleared) | set);
    return CUDA_SUCCESS;
}

/* Advice comes in pairs, to set and to unset, in the order of the attributes. */
static CUresult advise(uintptr_t address, size_t bytes, CUmem_advise advice, CUdevice device)
{
    CHECKED(cuda_disturb_captures(CUDA_UNLESS_RELAXED));
    CHECKED(advice > 0 && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    unsigned attribute = (advice + 1) / 2;
    bool sets = advice % 2 == 1;
    if (attribute == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY || advice == CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION)
        return change_hint(address, bytes, attribute, ~0U, sets);
    CHECKED(check_place(device));
    if (attribute == CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION)
        return change_hint(address, bytes, attribute, ~0U, place_of(device));
    return change_hint(address, bytes, attribute, 1U << place_of(device), (unsigned)sets << place_of(device));
}

static CUresult prefetch(uintptr_t address, size_t bytes, CUdevice device, CUstream stream)
{
    CHECKED(cuda_use_stream(stream, &stream));
    CHECKED(fake_gpu.lacks_concurrent_access ? CUDA_ERROR_INVALID_DEVICE : check_place(device));
    return change_hint(address, bytes, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, ~0U, place_of(device));
}

static void list_accessors(int *devices, size_t count, unsigned places)
{
    for (size_t index = 0; index < count; index++, places &= places - 1)
        devices[index] = CU_DEVICE_INVALID + (places ? __builtin_ctz(places) : 0);
}

/* A range has only the hints that all of its pages have. */
static CUresult get_hint(int *value, size_t value_bytes, unsigned attribute, uintptr_t address, size_t bytes)
{
    bool is_list = attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
    bool fits = is_list ? value_bytes > 0 && value_bytes % sizeof *value == 0 : value_bytes == sizeof *value;
    page_hints *page;
    page_hints *last;
    CHECKED(fits && attribute > 0 && attribute < HINTS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    CHECKED(find_pages(address, bytes, &page, &last));
    unsigned common = page->of[attribute];
    for (; page <= last; page++)
        common = is_list ? common & page->of[attribute] : common == page->of[attribute] ? common : 0;
    if (is_list)
        list_accessors(value, value_bytes / sizeof *value, common);
    else
        *value = (int)common + (attribute == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY ? 0 : CU_DEVICE_INVALID);
    return CUDA_SUCCESS;
}

static CUresult get_hints(void **values, const size_t *sizes, const unsigned *attributes, size_t count,
                          model_span range)
{
    for (size_t index = 0; index < count; index++)
        CHECKED(get_hint(values[index], sizes[index], attributes[index], range.base, range.bytes));
    return CUDA_SUCCESS;
}

static CUresult attach(CUstream stream, uintptr_t address, size_t bytes, unsigned flags)
{
    const model_allocation *found = cuda_allocation_of_kind(address, 1, MODEL_MANAGED);
    CHECKED(cuda_use_stream(stream, &stream));
    bool whole = found && found->base == address && (bytes == 0 || bytes == found->bytes);
    bool valid = flags == CU_MEM_ATTACH_SINGLE ? !stream->queue->legacy
                                               : flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST;
    return whole && valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device)
{
    DRIVER_CALL(advise(address, bytes, advice, device));
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUmemLocation location)
{
    DRIVER_CALL(cuda_require_version(12020) ? CUDA_ERROR_NOT_FOUND
                                            : advise(address, bytes, advice, device_at(location)));
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream)
{
    DRIVER_CALL(prefetch(address, bytes, device, stream));
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, CUmemLocation location, unsigned flags,
                               CUstream stream)
{
    (void)flags;
    DRIVER_CALL(cuda_require_version(12020) ? CUDA_ERROR_NOT_FOUND
                                            : prefetch(address, bytes, device_at(location), stream));
}

CUresult cuMemRangeGetAttribute(void *value, size_t value_bytes, unsigned attribute, CUdeviceptr address, size_t bytes)
{
    DRIVER_CALL(get_hint(value, value_bytes, attribute, address, bytes));
}

CUresult cuMemRangeGetAttributes(void **values, size_t *sizes, unsigned *attributes, size_t count, CUdeviceptr address,
                                 size_t bytes)
{
    DRIVER_CALL(get_hints(values, sizes, attributes, count, (model_span){address, bytes}));
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags)
{
    DRIVER_CALL(attach(stream, address, bytes, flags));
}
