#include "test/driver/shared.h"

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
