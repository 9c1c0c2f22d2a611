/* What the driver tells a program of its memory. On a GPU this suite also runs without the preload. */
#include "test/preload/program.h"

static unsigned long long buffer_id_of(const char *ptr)
{
    unsigned long long id;
    assert_cuda(cu.cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address_of(ptr)));
    return id;
}

static void expect_range(const char *ptr, const char *block, size_t bytes)
{
    CUdeviceptr start;
    size_t size;
    assert_cuda(cu.cuMemGetAddressRange_v2(&start, &size, address_of(ptr)));
    cr_expect(start == address_of(block) && size == bytes, "%zu bytes, not %zu", size, bytes);
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR};
    assert_cuda(cu.cuPointerGetAttributes(2, names, (void *[]){&size, &start}, address_of(ptr)));
    cr_expect(start == address_of(block) && size == bytes, "%zu bytes, not %zu", size, bytes);
    cr_expect_eq(buffer_id_of(ptr), buffer_id_of(block));
}

Test(unchanged, a_range_and_a_buffer_id_are_those_of_the_block)
{
    program_start(NULL);
    static const size_t sizes[] = {1, 1000, 1000, 70001, 70001, 5 * MIB + 3};
    unsigned long long previous_id = 0;
    char *block = NULL;
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        block = allocate_by(PLAIN, sizes[index]);
        expect_range(block, block, sizes[index]);
        expect_range(block + sizes[index] / 2, block, sizes[index]);
        expect_range(block + sizes[index] - 1, block, sizes[index]);
        cr_expect_neq(buffer_id_of(block), previous_id);
        previous_id = buffer_id_of(block);
    }
    CUdeviceptr start;
    assert_cuda(cu.cuMemFree_v2(address_of(block)));
    assert_result(cu.cuMemGetAddressRange_v2(&start, NULL, address_of(block)), CUDA_ERROR_NOT_FOUND);
    gpu_finish();
}

Test(unchanged, each_life_of_an_address_has_its_own_buffer_id)
{
    program_start(NULL);
    unsigned long long ids[8];
    for (size_t index = 0; index < COUNT_OF(ids); index++) {
        char *block = allocate_by(PLAIN, MIB);
        ids[index] = buffer_id_of(block);
        for (size_t earlier = 0; earlier < index; earlier++)
            cr_expect_neq(ids[index], ids[earlier]);
        assert_cuda(cu.cuMemFree_v2(address_of(block)));
    }
    gpu_finish();
}

Test(unchanged, a_freed_address_is_unknown)
{
    program_start(NULL);
    char *device = allocate_by(PLAIN, 4 * MIB);
    char *pinned = allocate_by(PINNED, 4 * MIB);
    assert_cuda(cu.cuMemFree_v2(address_of(device)));
    assert_cuda(cu.cuMemFreeHost(pinned));
    unsigned type = 9;
    void *host = NULL;
    CUdeviceptr mapped;
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_HOST_POINTER};
    assert_result(cu.cuPointerGetAttribute(&type, names[0], address_of(device)), CUDA_ERROR_INVALID_VALUE);
    assert_cuda(cu.cuPointerGetAttributes(2, names, (void *[]){&type, &host}, address_of(device)));
    cr_expect(type == 0 && host == device);
    assert_result(cu.cuMemHostGetFlags(&type, pinned), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemHostGetDevicePointer_v2(&mapped, pinned, 0), CUDA_ERROR_INVALID_VALUE);
    gpu_finish();
}

static unsigned syncs_memops(const char *ptr)
{
    unsigned value = 0;
    assert_cuda(cu.cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address_of(ptr)));
    return value;
}

Test(unchanged, an_attribute_that_is_set_reaches_no_neighbour_and_no_later_owner)
{
    program_start(NULL);
    char *blocks[] = {allocate_by(PLAIN, 100 * KIB), allocate_by(PLAIN, 100 * KIB)};
    for (size_t index = 0; index < COUNT_OF(blocks); index++) {
        cr_expect_eq(syncs_memops(blocks[index]), 0);
        assert_cuda(
            cu.cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address_of(blocks[index] + 8)));
    }
    assert_cuda(cu.cuPointerSetAttribute(&(unsigned){0}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address_of(blocks[0])));
    cr_expect(syncs_memops(blocks[0]) == 0 && syncs_memops(blocks[1]) == 1);
    assert_cuda(cu.cuMemFree_v2(address_of(blocks[1])));
    cr_expect_eq(syncs_memops(allocate_by(PLAIN, 100 * KIB)), 0);
    cr_expect_eq(syncs_memops(allocate_by(MANAGED, KIB)), 1);
    gpu_finish();
}

static int range_attribute(const char *ptr, size_t bytes, unsigned name)
{
    int value;
    assert_cuda(cu.cuMemRangeGetAttribute(&value, sizeof value, name, address_of(ptr), bytes));
    return value;
}

static void expect_no_advice(const char *ptr, size_t bytes)
{
    cr_expect_eq(range_attribute(ptr, bytes, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY), 0);
    cr_expect_eq(range_attribute(ptr, bytes, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION), CU_DEVICE_INVALID);
    cr_expect_eq(range_attribute(ptr, bytes, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY), CU_DEVICE_INVALID);
}

Test(unchanged, advice_stays_within_its_block_and_ends_with_it)
{
    program_start(NULL);
    static const CUmem_advise kinds[] = {CU_MEM_ADVISE_SET_READ_MOSTLY, CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
                                         CU_MEM_ADVISE_SET_ACCESSED_BY};
    const size_t bytes = 3 * MIB + 100;
    assert_cuda(cu.cuMemFree_v2(address_of(allocate_by(MANAGED, 16 * MIB))));
    char *block = allocate_by(MANAGED, bytes);
    char *neighbour = allocate_by(MANAGED, bytes);
    int value;
    assert_result(cu.cuMemAdvise(address_of(block), 2 * bytes, kinds[0], 0), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemPrefetchAsync(address_of(block + MIB), bytes, 0, NULL), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuMemRangeGetAttribute(&value, sizeof value, 1, address_of(block), 2 * bytes),
                  CUDA_ERROR_INVALID_VALUE);
    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        assert_cuda(cu.cuMemAdvise(address_of(block), bytes, kinds[index], 0));
    cr_expect_eq(range_attribute(block, bytes, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY), 1);
    expect_no_advice(neighbour, 1);
    assert_cuda(cu.cuMemFree_v2(address_of(block)));
    block = allocate_by(MANAGED, bytes);
    expect_no_advice(block, 1);
    expect_no_advice(block + bytes - 1, 1);
    gpu_finish();
}

Test(unchanged, a_whole_managed_block_can_be_attached_to_a_stream)
{
    program_start(NULL);
    void *stream = gpu_stream();
    CUdeviceptr block = 0;
    for (size_t bytes = 0; bytes <= KIB; bytes += KIB) {
        block = address_of(allocate_by(MANAGED, KIB));
        assert_result(cu.cuStreamAttachMemAsync(stream, block, bytes, CU_MEM_ATTACH_SINGLE), CUDA_SUCCESS);
    }
    assert_result(cu.cuStreamAttachMemAsync(stream, block + 512, 0, CU_MEM_ATTACH_SINGLE), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuStreamAttachMemAsync(stream, block, 512, CU_MEM_ATTACH_SINGLE), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuStreamAttachMemAsync(stream, block, 0, 64), CUDA_ERROR_INVALID_VALUE);
    assert_result(cu.cuStreamAttachMemAsync(NULL, block, 0, CU_MEM_ATTACH_SINGLE), CUDA_ERROR_INVALID_VALUE);
    gpu_finish();
}

static uint64_t figure_of(CUmemoryPool pool, CUmemPool_attribute name)
{
    uint64_t value;
    assert_cuda(cu.cuMemPoolGetAttribute(pool, name, &value));
    return value;
}

static CUmemoryPool pool_of(CUdeviceptr address)
{
    CUmemoryPool pool;
    assert_cuda(cu.cuPointerGetAttribute(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address));
    return pool;
}

Test(unchanged, each_memory_pool_counts_its_own_blocks)
{
    program_start(NULL);
    enum {
        COUNT = 3000,
        BYTES = 1000
    };
    static CUdeviceptr blocks[COUNT];
    CUmemoryPool pools[] = {default_pool(), create_pool(0)};
    allocate_by(PLAIN, MIB);
    for (size_t index = 0; index < COUNT; index++)
        assert_cuda(index % 3 ? cu.cuMemAllocFromPoolAsync(&blocks[index], BYTES, pools[1], NULL)
                              : cu.cuMemAllocAsync(&blocks[index], BYTES, NULL));
    cr_expect(pool_of(blocks[0]) == pools[0] && pool_of(blocks[1] + 8) == pools[1]);
    for (size_t step = 0; step < COUNT; step++) {
        size_t index = step * 7 % COUNT;
        if (index > 1)
            assert_cuda(cu.cuMemFreeAsync(blocks[index], NULL));
    }
    gpu_synchronize();
    for (size_t index = 0; index < COUNT_OF(pools); index++) {
        uint64_t peak = (index + 1) * COUNT / 3 * BYTES;
        cr_expect_eq(figure_of(pools[index], CU_MEMPOOL_ATTR_USED_MEM_CURRENT), BYTES);
        cr_expect_eq(figure_of(pools[index], CU_MEMPOOL_ATTR_USED_MEM_HIGH), peak);
        cr_expect_geq(figure_of(pools[index], CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), BYTES);
        assert_cuda(cu.cuMemPoolSetAttribute(pools[index], CU_MEMPOOL_ATTR_USED_MEM_HIGH, &(uint64_t){0}));
        cr_expect_eq(figure_of(pools[index], CU_MEMPOOL_ATTR_USED_MEM_HIGH), BYTES);
        cr_expect_geq(figure_of(pools[index], CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH), peak);
    }
    gpu_finish();
}

Test(unchanged, a_block_outlives_its_memory_pool_and_counts_in_no_later_one)
{
    program_start(NULL);
    CUmemoryPool pool = create_pool(0);
    assert_cuda(cu.cuDeviceSetMemPool(0, pool));
    char *block = allocate_by(ORDERED, MIB);
    assert_cuda(cu.cuMemPoolDestroy(pool));
    pool = create_pool(0);
    cr_expect_eq(pool_of(address_of(allocate_by(ORDERED, MIB))), default_pool());
    gpu_fill(NULL, block, MIB, 4);
    gpu_expect(NULL, block, MIB, 4);
    assert_cuda(cu.cuMemFreeAsync(address_of(block), NULL));
    cr_expect_eq(figure_of(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
    gpu_finish();
}
