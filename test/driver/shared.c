#include "test/driver/shared.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void start_backend(void)
{
    gpu_start(NULL);
    assert_ok(weir_device_check(0));
}

char *reserve_pages(size_t count)
{
    void *base;
    assert_ok(weir_driver.range_reserve(0, count * PAGE, &base));
    cr_assert(base && (uintptr_t)base % PAGE == 0);
    return base;
}

void map_new_pages(char *address, weir_page *pages, size_t count)
{
    for (size_t index = 0; index < count; index++)
        assert_ok(weir_driver.page_create(0, &pages[index]));
    assert_ok(weir_driver.pages_map(0, address, pages, count, false));
}

void drop_pages(char *address, const weir_page *pages, size_t count)
{
    assert_ok(weir_driver.pages_unmap(0, address, count));
    for (size_t index = 0; index < count; index++)
        assert_ok(weir_driver.page_destroy(0, pages[index]));
}

void *start_graphs(void)
{
    start_backend();
    gpu_require(GPU_GRAPH_LIFETIME);
    return gpu_stream();
}

static weir_ancestry *ancestry;
static weir_point *points[64];
static size_t point_count;

const weir_point *locate(void *stream, weir_side_of_work side)
{
    ancestry = ancestry ? ancestry : weir_ancestry_create();
    cr_assert(ancestry && point_count < COUNT_OF(points));
    points[point_count] = weir_ancestry_locate(ancestry, 0, stream, side);
    cr_assert_not_null(points[point_count]);
    return points[point_count++];
}

const weir_point *point_of(void *stream)
{
    return locate(stream, WEIR_BEFORE_NEXT_WORK);
}

void end_capture_with_points(void *stream)
{
    while (point_count > 0)
        free(points[--point_count]);
    weir_ancestry_destroy(ancestry);
    ancestry = NULL;
    cr_assert(gpu_end_capture(stream));
}

static const weir_point *after_a_kernel(void *stream)
{
    gpu_delay(stream, 1);
    return point_of(stream);
}

void check_order_of_points(void *stream)
{
    void *side = gpu_stream();
    gpu_begin_capture(stream);
    const weir_point *start = point_of(stream);
    const weir_point *fork = after_a_kernel(stream);
    gpu_follow(side, stream);
    const weir_point *left = after_a_kernel(stream);
    const weir_point *right = after_a_kernel(side);
    gpu_follow(stream, side);
    const weir_point *both = point_of(stream);
    const weir_point *end = after_a_kernel(stream);
    cr_assert(weir_point_precedes(start, start) && weir_point_precedes(start, end) &&
              !weir_point_precedes(fork, start));
    cr_assert(weir_point_precedes(fork, left) && weir_point_precedes(fork, right) &&
              !weir_point_precedes(left, right) && !weir_point_precedes(right, left));
    cr_assert(weir_point_precedes(left, both) && weir_point_precedes(right, both) && !weir_point_precedes(both, left));
    cr_assert(weir_point_precedes(both, end) && weir_point_precedes(fork, end) && weir_point_precedes(end, end) &&
              !weir_point_precedes(end, both));
    end_capture_with_points(stream);
}

bool is_mapped(void *page)
{
    return msync(page, 1, MS_ASYNC) == 0;
}

weir_allocation new_segment(size_t bytes, bool huge)
{
    weir_allocation segment = {.kind = WEIR_PINNED, .bytes = bytes, .huge_pages = huge};
    assert_ok(weir_driver.allocate(&segment));
    cr_assert_not_null(segment.base);
    return segment;
}

void *take_huge_pages(size_t bytes)
{
    weir_arena *arena;
    void *ptr;
    assert_ok(weir_arena_create("huge", WEIR_PINNED, 0, "huge_pages=on", 0, NULL, &arena));
    assert_ok(weir_arena_malloc(arena, &ptr, bytes, 0));
    return ptr;
}

bool is_registered(void *base)
{
    return cu.cuMemHostRegister_v2(base, 4 * KIB, 0) == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
}

weir_allocation start_with_huge_pages(void)
{
    start_backend();
    weir_allocation segment = new_segment(4 * MIB + 256, true);
    if (!is_registered(segment.base) && (gpu_is_real() || access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0)) {
        gpu_finish();
        cr_skip_test("this machine does not register huge pages");
    }
    cr_assert(is_registered(segment.base));
    return segment;
}
