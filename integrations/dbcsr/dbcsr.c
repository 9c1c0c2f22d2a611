/* dbcsr.c: DBCSR's memory functions, under both sets of names. */
#include <weir/dbcsr.h>
#include <weir/stream.h>

int c_dbcsr_acc_dev_mem_allocate(void **ptr, size_t bytes)
{
    return (int)WEIR_CHECK(weir_malloc(ptr, bytes, WEIR_DEVICE));
}

int c_dbcsr_acc_dev_mem_deallocate(void *ptr)
{
    return (int)WEIR_CHECK(weir_free(ptr));
}

int c_dbcsr_acc_dev_mem_set_ptr(void **ptr, void *base, size_t offset)
{
    *ptr = (void *)((uintptr_t)base + offset);
    return 0;
}

/* DBCSR's own functions ignore the stream of these two, so it says nothing about who uses the memory. */
int c_dbcsr_acc_host_mem_allocate(void **ptr, size_t bytes, void *stream)
{
    (void)stream;
    return (int)WEIR_CHECK(weir_malloc(ptr, bytes, WEIR_PINNED));
}

int c_dbcsr_acc_host_mem_deallocate(void *ptr, void *stream)
{
    (void)stream;
    return (int)WEIR_CHECK(weir_free(ptr));
}

static weir_status copy(void *to, const void *from, size_t bytes, weir_copy_direction direction, void *const *stream)
{
    return stream ? weir_memcpy_async(to, from, bytes, direction, *stream) : weir_memcpy(to, from, bytes, direction);
}

int c_dbcsr_acc_memcpy_h2d(const void *from, void *to, size_t bytes, void *stream)
{
    return (int)WEIR_CHECK(copy(to, from, bytes, WEIR_COPY_HOST_TO_DEVICE, stream));
}

int c_dbcsr_acc_memcpy_d2h(const void *from, void *to, size_t bytes, void *stream)
{
    return (int)WEIR_CHECK(copy(to, from, bytes, WEIR_COPY_DEVICE_TO_HOST, stream));
}

int c_dbcsr_acc_memcpy_d2d(const void *from, void *to, size_t bytes, void *stream)
{
    return (int)WEIR_CHECK(copy(to, from, bytes, WEIR_COPY_DEVICE_TO_DEVICE, stream));
}

static weir_status zero(void *ptr, size_t bytes, void *const *stream)
{
    return stream ? weir_memset_async(ptr, 0, bytes, *stream) : weir_memset(ptr, 0, bytes);
}

int c_dbcsr_acc_memset_zero(void *base, size_t offset, size_t bytes, void *stream)
{
    return (int)WEIR_CHECK(zero(base ? (char *)base + offset : NULL, bytes, stream));
}

static weir_status read_device_memory(size_t *free_bytes, size_t *total_bytes)
{
    /* Captured bytes count as pending, but a graph holds them. They can return between the readings. */
    static const char *const names[] = {"captured_bytes", "pending_bytes", "reusable_bytes"};
    uint64_t figures[3] = {0};
    weir_arena *arena = NULL;
    weir_status status = weir_device_memory(WEIR_CURRENT_DEVICE, free_bytes, total_bytes);
    if (status == WEIR_OK)
        status = weir_arena_default(WEIR_DEVICE, WEIR_CURRENT_DEVICE, &arena);
    for (size_t i = 0; i < 3 && status == WEIR_OK; i++)
        status = weir_arena_stat(arena, names[i], &figures[i]);
    if (status == WEIR_OK && free_bytes && figures[2] + figures[1] > figures[0])
        *free_bytes += figures[2] + figures[1] - figures[0];
    return status;
}

int c_dbcsr_acc_dev_mem_info(size_t *free_bytes, size_t *total_bytes)
{
    return (int)WEIR_CHECK(read_device_memory(free_bytes, total_bytes));
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OLDER_NAME(name) WEIR_API __typeof__(c_dbcsr_##name) name __attribute__((alias("c_dbcsr_" #name)))

OLDER_NAME(acc_dev_mem_allocate);
OLDER_NAME(acc_dev_mem_deallocate);
OLDER_NAME(acc_dev_mem_set_ptr);
OLDER_NAME(acc_host_mem_allocate);
OLDER_NAME(acc_host_mem_deallocate);
OLDER_NAME(acc_memcpy_h2d);
OLDER_NAME(acc_memcpy_d2h);
OLDER_NAME(acc_memcpy_d2d);
OLDER_NAME(acc_memset_zero);
OLDER_NAME(acc_dev_mem_info);
