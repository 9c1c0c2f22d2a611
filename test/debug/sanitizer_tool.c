/* Stands in for compute-sanitizer, and prints each note about memory. It is built on NVIDIA's own definitions. */
#include <nvtx3/nvToolsExtMem.h>
#include <stdio.h>
#include <stdlib.h>

#define NVTX_EXT_TYPES_GUARD
#include <nvtx3/nvtxDetail/nvtxExtTypes.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs("the tool expected " #condition "\n", stderr), abort()))
#define REQUIRE_WHOLE(desc)                                                                                            \
    REQUIRE((desc)->extCompatID == NVTX_EXT_COMPATID_MEM && (desc)->structSize == sizeof *(desc))

static const char *base;

static nvtxMemHeapHandle_t add_heap(nvtxDomainHandle_t domain, const nvtxMemHeapDesc_t *heap)
{
    const nvtxMemVirtualRangeDesc_t *range = heap->typeSpecificDesc;
    REQUIRE_WHOLE(heap);
    REQUIRE(!domain && heap->usage == NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR &&
            heap->messageType == NVTX_MESSAGE_UNKNOWN);
    REQUIRE(heap->type == NVTX_MEM_TYPE_VIRTUAL_ADDRESS && heap->typeSpecificDescSize == sizeof *range);
    base = range->ptr;
    printf("heap of %zu\n", range->size);
    return (nvtxMemHeapHandle_t)&base;
}

static void drop_heap(nvtxDomainHandle_t domain, nvtxMemHeapHandle_t heap)
{
    REQUIRE(!domain && heap == (nvtxMemHeapHandle_t)&base && base);
    base = NULL;
    puts("heap gone");
}

static void reset_heap(nvtxDomainHandle_t domain, nvtxMemHeapHandle_t heap)
{
    REQUIRE(!domain && heap == (nvtxMemHeapHandle_t)&base);
    puts("heap reset");
}

static void print_range(const char *verb, size_t count, size_t element_bytes, const nvtxMemVirtualRangeDesc_t *range)
{
    REQUIRE(count == 1 && element_bytes == sizeof *range && (const char *)range->ptr > base);
    printf("%s %zu\n", verb, range->size);
}

static void add_regions(nvtxDomainHandle_t domain, const nvtxMemRegionsRegisterBatch_t *batch)
{
    REQUIRE_WHOLE(batch);
    REQUIRE(!domain && batch->regionType == NVTX_MEM_TYPE_VIRTUAL_ADDRESS && batch->heap == (nvtxMemHeapHandle_t)&base);
    print_range("region of", batch->regionCount, batch->regionDescElementSize, batch->regionDescElements);
}

static void resize_regions(nvtxDomainHandle_t domain, const nvtxMemRegionsResizeBatch_t *batch)
{
    REQUIRE_WHOLE(batch);
    REQUIRE(!domain && batch->regionType == NVTX_MEM_TYPE_VIRTUAL_ADDRESS);
    print_range("resized to", batch->regionDescCount, batch->regionDescElementSize, batch->regionDescElements);
}

static void drop_regions(nvtxDomainHandle_t domain, const nvtxMemRegionsUnregisterBatch_t *batch)
{
    REQUIRE_WHOLE(batch);
    REQUIRE(!domain && batch->refType == NVTX_MEM_REGION_REF_TYPE_POINTER && batch->refCount == 1);
    REQUIRE(batch->refElementSize == sizeof *batch->refElements && (const char *)batch->refElements->pointer > base);
    puts("region gone");
}

/* The real tool takes no ranges either. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export)
{
    return get_export != NULL;
}

int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *module)
{
    REQUIRE(module->nvtxVer == NVTX_VERSION && module->structSize == sizeof *module && module->segmentsCount == 1);
    REQUIRE(module->moduleId == NVTX_EXT_MODULEID_MEM && module->compatId == NVTX_EXT_COMPATID_MEM);
    intptr_t *slots = module->segments->functionSlots;
    slots[NVTX3EXT_CBID_nvtxMemHeapRegister] = (intptr_t)add_heap;
    slots[NVTX3EXT_CBID_nvtxMemHeapUnregister] = (intptr_t)drop_heap;
    slots[NVTX3EXT_CBID_nvtxMemHeapReset] = (intptr_t)reset_heap;
    slots[NVTX3EXT_CBID_nvtxMemRegionsRegister] = (intptr_t)add_regions;
    slots[NVTX3EXT_CBID_nvtxMemRegionsResize] = (intptr_t)resize_regions;
    slots[NVTX3EXT_CBID_nvtxMemRegionsUnregister] = (intptr_t)drop_regions;
    return 1;
}
