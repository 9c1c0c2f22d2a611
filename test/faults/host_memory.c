/* host_memory.c: the linker puts these between the library and libc, to fail and to count what it takes from the host.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "test/faults/fault.h"

enum {
    MAX_BLOCKS = 4096
};

static void *blocks[MAX_BLOCKS];
static host_holdings held;

host_holdings host_memory_held(void)
{
    return held;
}

static bool fails(void)
{
    bool strikes = fault_strikes(FAULT_HOST_MEMORY);
    errno = strikes ? ENOMEM : errno;
    return strikes;
}

static void *remember(void *block)
{
    assert_that(held.blocks < MAX_BLOCKS);
    if (block)
        blocks[held.blocks++] = block;
    return block;
}

/* A block that libc allocated for the caller is not known here. */
static void forget(const void *block)
{
    for (size_t index = held.blocks; block && index-- > 0;) {
        if (blocks[index] == block) {
            blocks[index] = blocks[--held.blocks];
            return;
        }
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker chooses these names.
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(malloc);
WRAPPED(calloc);
WRAPPED(realloc);
WRAPPED(aligned_alloc);
WRAPPED(free);
WRAPPED(mmap);
WRAPPED(munmap);
WRAPPED(open_memstream);
WRAPPED(pthread_create);

void *__wrap_malloc(size_t bytes)
{
    return fails() ? NULL : remember(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : remember(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t bytes)
{
    if (fails())
        return NULL;
    forget(block);
    return remember(__real_realloc(block, bytes));
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    return fails() ? NULL : remember(__real_aligned_alloc(alignment, bytes));
}

void __wrap_free(void *block)
{
    forget(block);
    __real_free(block);
}

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset)
{
    void *base = fails() ? MAP_FAILED : __real_mmap(address, bytes, protection, flags, file, offset);
    held.mapped_bytes += base == MAP_FAILED || (flags & MAP_FIXED) ? 0 : bytes;
    return base;
}

int __wrap_munmap(void *base, size_t bytes)
{
    held.mapped_bytes -= bytes;
    return __real_munmap(base, bytes);
}

FILE *__wrap_open_memstream(char **text, size_t *bytes)
{
    return fails() ? NULL : __real_open_memstream(text, bytes);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument)
{
    return fails() ? ENOMEM : __real_pthread_create(thread, attributes, body, argument);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)
