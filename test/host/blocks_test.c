/* Sizes, bad frees, queries and resizing, through the public functions. */
#include <stdatomic.h>
#include <string.h>

#include "test/support/checks.h"

static void stop(void)
{
    assert_ok(weir_shutdown());
}

TestSuite(blocks, .fini = stop);

Test(blocks, any_address_leads_to_its_live_block)
{
    enum {
        SLOTS = 200
    };
    struct {
        char *ptr;
        size_t bytes;
    } live[SLOTS] = {0};
    uint64_t state = 5;
    assert_ok(weir_init("backend=host"));
    for (unsigned step = 0; step < 20000; step++) {
        __typeof__(&live[0]) block = &live[random_below(&state, SLOTS)];
        if (block->ptr) {
            void *start;
            size_t bytes;
            char *inside = block->ptr + (step % 2 ? block->bytes - 1 : random_below(&state, block->bytes));
            assert_ok(weir_pointer_block(inside, &start, &bytes));
            if (start != block->ptr || bytes != block->bytes)
                cr_assert_fail("step %u found another block", step);
            assert_ok(weir_free_idle(block->ptr));
            assert_fails(weir_pointer_block(inside, NULL, NULL), WEIR_ERR_NOT_OWNED, "none of weir's live blocks");
        }
        block->bytes = random_size(&state, 0, 24);
        block->ptr = take(block->bytes, WEIR_DEVICE);
    }
    assert_fails(weir_pointer_block(&state, NULL, NULL), WEIR_ERR_NOT_OWNED, "");
    assert_fails(weir_pointer_block(NULL, NULL, NULL), WEIR_ERR_NOT_OWNED, "");
    assert_ok(weir_shutdown());
}

Test(blocks, s47_absurd_sizes_fail_cleanly)
{
    const size_t sizes[] = {SIZE_MAX, SIZE_MAX - 7, SIZE_MAX - 255, (size_t)1 << 63};
    void *cached = take_on(256, WEIR_DEVICE, NULL);
    void *ptr = cached;
    assert_ok(weir_free_async(cached, NULL));
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        assert_fails(weir_malloc(&ptr, sizes[index], WEIR_PINNED), WEIR_ERR_INVALID, "overflows");
        assert_fails(weir_malloc_async(&ptr, sizes[index], WEIR_DEVICE, NULL), WEIR_ERR_INVALID, "overflows");
        cr_assert_null(ptr);
    }
    assert_fails(weir_malloc(&ptr, PTRDIFF_MAX, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "64 TiB");
    cr_assert_eq(take_on(256, WEIR_DEVICE, NULL), cached);
    assert_fails(weir_malloc_async(&ptr, (size_t)1 << 46, WEIR_DEVICE, NULL), WEIR_ERR_NO_MEMORY, "make room");
    assert_stat("device.live_bytes", 256);
}

Test(blocks, s48_sizes_around_32_bits_are_whole)
{
    const size_t sizes[] = {2 * GIB, 4 * GIB - 1, 4 * GIB, 4 * GIB + 1};
    char *blocks[COUNT_OF(sizes)];
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        size_t usable;
        blocks[index] = take(sizes[index], WEIR_DEVICE);
        blocks[index][sizes[index] - 1] = 1;
        assert_ok(weir_usable_size(blocks[index], &usable));
        cr_assert_geq(usable, sizes[index]);
        cr_assert_eq(info_of(blocks[index] + sizes[index] - 1).base, blocks[index]);
        for (size_t other = 0; other < index; other++)
            cr_assert_not(overlap(blocks[index], sizes[index], blocks[other], sizes[other]));
    }
    assert_stat("device.live_bytes", 14 * GIB);
    assert_stat("device.held_bytes", 14 * GIB + 2 * MIB);
}

Test(blocks, s49_zero_bytes_and_null_are_harmless)
{
    char *before = memset(take(256, WEIR_DEVICE), 1, 256);
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        void *ptr = before;
        assert_ok(weir_malloc(&ptr, 0, kind));
        cr_assert_null(ptr);
        cr_assert_null(take_on(0, kind, NULL));
    }
    char *after = memset(take(256, WEIR_DEVICE), 2, 256);
    assert_ok(weir_free(NULL));
    assert_ok(weir_free_async(NULL, NULL));
    assert_ok(weir_free_idle(NULL));
    assert_ok(weir_record_use(NULL, NULL));
    cr_assert(before[255] == 1 && after[0] == 2);
    assert_stat("device.allocations", 2);
    assert_stat("device.frees", 0);
}

static void assert_not_owned(void *ptr, const char *words)
{
    size_t usable;
    assert_fails(weir_free(ptr), WEIR_ERR_NOT_OWNED, words);
    assert_fails(weir_free_async(ptr, NULL), WEIR_ERR_NOT_OWNED, words);
    assert_fails(weir_free_idle(ptr), WEIR_ERR_NOT_OWNED, words);
    assert_fails(weir_record_use(ptr, NULL), WEIR_ERR_NOT_OWNED, words);
    assert_fails(weir_resize(ptr, 1), WEIR_ERR_NOT_OWNED, words);
    assert_fails(weir_usable_size(ptr, &usable), WEIR_ERR_NOT_OWNED, words);
}

Test(blocks, s51_bad_frees_are_refused_and_change_nothing)
{
    const size_t sizes[] = {512, 60 * KIB, 64 * KIB, 3 * MIB};
    assert_not_owned((void *)sizes, "not in weir's memory");
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        char *live = take_on(sizes[index], WEIR_DEVICE, NULL);
        char *freed = take_on(sizes[index], WEIR_DEVICE, NULL);
        assert_ok(weir_free_async(freed, NULL));
        assert_not_owned(freed, "freed already");
        assert_not_owned(live + 8, "inside a block");
        assert_not_owned(live + 256, "inside a block");
        assert_not_owned(live + sizes[index] - 256, "inside a block");
        char *first = take_on(sizes[index], WEIR_DEVICE, NULL);
        char *second = take_on(sizes[index], WEIR_DEVICE, NULL);
        cr_assert(first != second && first != live && second != live);
        assert_stat("device.live_blocks", 3 * (index + 1));
    }
}

Test(blocks, a_free_after_a_trim_or_a_shutdown_is_refused)
{
    void *small = take(512, WEIR_DEVICE);
    void *large = take(4 * MIB, WEIR_DEVICE);
    assert_ok(weir_free(small));
    assert_ok(weir_trim());
    assert_not_owned(small, "not in weir's memory");
    assert_ok(weir_shutdown());
    assert_not_owned(large, "not in weir's memory");
}

typedef struct {
    void *blocks[20000];
    atomic_int successes;
} contested_blocks;

static void *free_all(void *argument)
{
    contested_blocks *contest = argument;
    for (size_t index = 0; index < COUNT_OF(contest->blocks); index++)
        contest->successes += weir_free_async(contest->blocks[index], &index) == WEIR_OK;
    return NULL;
}

Test(blocks, of_two_threads_that_free_one_block_exactly_one_succeeds)
{
    static contested_blocks contest;
    for (size_t index = 0; index < COUNT_OF(contest.blocks); index++)
        contest.blocks[index] = take(index % 2 ? 256 : 64 * KIB, WEIR_DEVICE);
    pthread_t rival = start_thread(free_all, &contest);
    free_all(&contest);
    pthread_join(rival, NULL);
    cr_assert_eq(contest.successes, COUNT_OF(contest.blocks));
    assert_stat("device.frees", COUNT_OF(contest.blocks));
}

Test(blocks, bad_arguments_are_named)
{
    void *ptr;
    weir_pointer_attributes unsized = {0};
    assert_fails(weir_malloc(NULL, 1, WEIR_DEVICE), WEIR_ERR_INVALID, "'ptr' is NULL");
    assert_fails(weir_malloc_async(NULL, 1, WEIR_DEVICE, NULL), WEIR_ERR_INVALID, "'ptr' is NULL");
    assert_fails(weir_malloc(&ptr, 1, (weir_kind)4), WEIR_ERR_INVALID, "unknown memory kind 4");
    assert_fails(weir_malloc_async(&ptr, 0, (weir_kind)-1, NULL), WEIR_ERR_INVALID, "unknown memory kind -1");
    assert_fails(weir_pointer_kind(&ptr, NULL), WEIR_ERR_INVALID, "'kind' is NULL");
    assert_fails(weir_pointer_is_pinned(&ptr, NULL), WEIR_ERR_INVALID, "'answer' is NULL");
    assert_fails(weir_pointer_info(&ptr, &unsized), WEIR_ERR_INVALID, "struct_size is 0");
    assert_fails(weir_stat("device.held_bytes", NULL), WEIR_ERR_INVALID, "'value' is NULL");
    assert_stat("device.held_bytes", 0);
}

Test(blocks, the_out_of_memory_message_says_where_the_memory_is)
{
    void *ptr;
    assert_ok(weir_init("device.limit=8MiB,device.initial=8MiB,emulate.capacity=20MiB"));
    void *first = take(3 * MIB, WEIR_DEVICE);
    take(3 * MIB, WEIR_DEVICE);
    assert_ok(weir_free(first));
    cr_assert_eq(weir_malloc(&ptr, 6 * MIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY);
    cr_assert_str_eq(
        weir_last_error(),
        "cannot allocate 6291456 bytes (6 MiB) of device memory on device 0: live 3 MiB, rounding 0 B, "
        "cached 0 B, pending 0 B, fragmented 5 MiB, largest free block 3 MiB, held 8 MiB, limit 8 MiB, "
        "free on the device 12 MiB; it would have fitted with cudaMalloc; free some blocks, or raise device.limit");
    assert_fails(weir_malloc(&ptr, 4 * MIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "an arena of their own");
}

static void *fail_differently(void *unused)
{
    assert_fails(weir_free(&unused), WEIR_ERR_NOT_OWNED, "");
    return NULL;
}

Test(blocks, each_thread_has_its_own_last_error)
{
    assert_fails(weir_malloc(NULL, 1, WEIR_DEVICE), WEIR_ERR_INVALID, "");
    run_in_thread(fail_differently, NULL);
    cr_assert_not_null(strstr(weir_last_error(), "is NULL"));
}

Test(blocks, a_limit_can_be_filled_to_the_last_byte)
{
    void *ptr;
    assert_ok(weir_init("device.limit=5MiB"));
    for (int round = 0; round < 2; round++) {
        void *blocks[5 * 256];
        for (size_t index = 0; index < COUNT_OF(blocks); index++)
            blocks[index] = take_on(4 * KIB, WEIR_DEVICE, NULL);
        assert_fails(weir_malloc(&ptr, 1, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "limit 5 MiB");
        for (size_t index = 0; index < COUNT_OF(blocks); index++)
            assert_ok(weir_free_async(blocks[index], NULL));
        assert_ok(weir_free(take(5 * MIB, WEIR_DEVICE)));
    }
    assert_stat("device.peak_held_bytes", 5 * MIB);
}

Test(blocks, queries_know_every_kind_at_any_offset)
{
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++) {
        char *interior = (char *)take(3 * MIB, kind) + 3 * MIB - 1;
        weir_kind found;
        weir_arena *arena;
        bool is[4];
        assert_ok(weir_pointer_kind(interior, &found));
        assert_ok(weir_pointer_is_device(interior, &is[0]));
        assert_ok(weir_pointer_is_managed(interior, &is[1]));
        assert_ok(weir_pointer_is_pinned(interior, &is[2]));
        assert_ok(weir_pointer_is_gpu_accessible(interior, &is[3]));
        assert_ok(weir_arena_default(kind, WEIR_CURRENT_DEVICE, &arena));
        cr_assert_eq(found, kind);
        cr_assert(is[0] == (kind == WEIR_DEVICE) && is[1] == (kind == WEIR_MANAGED) && is[2] == (kind == WEIR_PINNED));
        cr_assert_eq(is[3], kind != WEIR_HOST);
        cr_assert_eq(info_of(interior).owner, arena);
        cr_assert_eq(info_of(interior).device, kind == WEIR_HOST ? -1 : 0);
        cr_assert_eq(info_of(interior).memtype, WEIR_MEMTYPE_HOST, "with no GPU, everything is host memory");
    }
}

Test(blocks, memtypes_have_petscs_values)
{
    const struct {
        unsigned value;
        const char *truths; /* host, device, CUDA, HIP, SYCL, NVSHMEM */
    } rows[] = {{0, "100000"}, {1, "011000"}, {3, "010100"}, {5, "010010"}, {0x11, "011001"}};
    bool (*const predicates[])(weir_memtype) = {weir_memtype_is_host, weir_memtype_is_device, weir_memtype_is_cuda,
                                                weir_memtype_is_hip,  weir_memtype_is_sycl,   weir_memtype_is_nvshmem};
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        for (size_t column = 0; column < COUNT_OF(predicates); column++)
            cr_assert_eq(predicates[column]((weir_memtype)rows[row].value), rows[row].truths[column] == '1');
    }
}

Test(blocks, a_block_resizes_in_place_or_not_at_all)
{
    size_t usable;
    assert_ok(weir_init("device.initial=8MiB"));
    char *block = take(MIB, WEIR_DEVICE);
    assert_ok(weir_resize(block, 4 * MIB + 1));
    char *neighbour = take(MIB, WEIR_DEVICE);
    cr_assert_eq(neighbour, block + 4 * MIB + 256);
    assert_fails(weir_resize(block, 5 * MIB), WEIR_ERR_NO_MEMORY, "not free");
    assert_fails(weir_resize(block, 0), WEIR_ERR_INVALID, "free it instead");
    assert_stat("device.live_bytes", 5 * MIB + 1);
    assert_ok(weir_resize(block, 1));
    assert_ok(weir_usable_size(block, &usable));
    cr_assert_eq(usable, 64 * KIB);
    cr_assert_eq(take(3 * MIB, WEIR_DEVICE), block + 64 * KIB);

    char *small = take(300, WEIR_DEVICE);
    assert_ok(weir_resize_async(small, 512, NULL));
    assert_fails(weir_resize_async(small, 513, NULL), WEIR_ERR_NO_MEMORY, "not free");
    assert_stat("device.live_bytes", 4 * MIB + 1 + 512);
    assert_stat("device.driver_allocations", 1);
}

Test(blocks, the_statistics_add_up)
{
    void *pending = take(3 * MIB, WEIR_DEVICE);
    take(100, WEIR_DEVICE);
    assert_ok(weir_free(pending));
    assert_stat("device.live_bytes", 100);
    assert_stat("device.rounding_bytes", 156);
    assert_stat("device.pending_bytes", 3 * MIB);
    assert_stat("device.cached_bytes", MIB);
    assert_stat("device.fragmented_bytes", 2 * MIB - 256);
    assert_stat("device.0.held_bytes", 6 * MIB);
    assert_ok(weir_trim());
    assert_stat("device.held_bytes", 2 * MIB);
    assert_stat("device.peak_held_bytes", 6 * MIB);
    assert_stat("device.driver_allocations", 2);
    assert_stat("device.driver_frees", 1);

    uint64_t value;
    const char *const unknown[] = {"",
                                   "device",
                                   "device.",
                                   "device.held",
                                   "gpu.held_bytes",
                                   "device.1.held_bytes",
                                   "device.99999999999999999999.frees",
                                   "host.0.frees",
                                   "arena.none.frees",
                                   "arena."};
    for (size_t index = 0; index < COUNT_OF(unknown); index++)
        assert_fails(weir_stat(unknown[index], &value), WEIR_ERR_INVALID, "unknown statistic");
}
