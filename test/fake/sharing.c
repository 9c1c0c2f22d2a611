/* sharing.c: device memory that another process can map. An exported allocation's bytes move into a memory file. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/fake/model.h"

#define MARK UINT32_C(0x5EA15EA1)

static size_t traffic;

static uint32_t inode_of(int file)
{
    struct stat facts;
    return fstat(file, &facts) == 0 ? (uint32_t)facts.st_ino : 0;
}

static void back_with(const model_allocation *allocation, int file)
{
    if (mmap(allocation->data, allocation->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) ==
        MAP_FAILED)
        abort();
}

/* The size of the pages that mincore counts. QEMU can tell a program of larger ones than the kernel has. */
static size_t kernel_page(void *mapped)
{
    unsigned char counted[64];
    memset(counted, UINT8_MAX, sizeof counted);
    if (mincore(mapped, (size_t)getpagesize(), counted) != 0)
        abort();
    return (size_t)getpagesize() / (size_t)((unsigned char *)memchr(counted, UINT8_MAX, sizeof counted) - counted);
}

/* Only pages that were touched are copied, so that a large allocation stays cheap. */
static void move_to_file(model_allocation *allocation)
{
    size_t page = kernel_page(allocation->data);
    size_t pages = (allocation->bytes + page - 1) / page;
    unsigned char *touched = malloc(pages);
    int file = memfd_create("stand-in", MFD_CLOEXEC);
    if (!touched || file < 0 || ftruncate(file, (off_t)(pages * page)) != 0 ||
        mincore(allocation->data, allocation->bytes, touched) != 0)
        abort();
    for (size_t at = 0; at < allocation->bytes; at += page) {
        if ((touched[at / page] & 1) && pwrite(file, allocation->data + at, page, (off_t)at) != (ssize_t)page)
            abort();
    }
    free(touched);
    back_with(allocation, file);
    allocation->exported = (model_share){MARK, inode_of(file), getpid(), file, allocation->bytes, allocation->id};
}

bool model_export(uintptr_t address, char *handle)
{
    model_allocation *allocation = model_allocation_at(address);
    if (!allocation || allocation->kind != MODEL_DEVICE || allocation->is_mapping || allocation->is_ordered)
        return false;
    if (!allocation->exported.mark)
        move_to_file(allocation);
    memset(handle, fake_gpu.fills_ipc_handles ? 0xFF : 0, 64);
    memcpy(handle, &allocation->exported, sizeof allocation->exported);
    /* A real handle has 18 to 22 bytes that are not zero. */
    size_t nonzero = 0;
    for (size_t at = 0; at < 64; at++)
        nonzero += handle[at] != 0;
    for (size_t at = sizeof allocation->exported; nonzero < 18 + allocation->id % 5; at += 2, nonzero++)
        handle[at] = (char)at;
    return true;
}

uintptr_t model_import(int device, const char *handle)
{
    model_share share;
    memcpy(&share, handle, sizeof share);
    model_allocation *allocation = model_allocations();
    while (allocation && (allocation->imported.process != share.process || allocation->imported.id != share.id))
        allocation = allocation->next;
    if (share.mark != MARK || share.process == getpid())
        return 0;
    if (!allocation) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", share.process, share.file);
        int file = open(path, O_RDWR | O_CLOEXEC);
        allocation =
            file >= 0 && inode_of(file) == share.inode ? model_allocate(device, MODEL_DEVICE, share.bytes) : NULL;
        if (allocation) {
            back_with(allocation, file);
            allocation->imported = share;
        }
        close(file);
    }
    if (allocation)
        allocation->opens++;
    return allocation ? allocation->base : 0;
}

bool model_close_import(uintptr_t base)
{
    model_allocation *allocation = model_allocation_at(base);
    if (!allocation || allocation->base != base || allocation->opens == 0)
        return false;
    if (--allocation->opens == 0) {
        model_access(base, allocation->bytes, true, -1, &model_host_clock);
        model_free(allocation);
    }
    return true;
}

static bool is_imported(uintptr_t address)
{
    const model_allocation *allocation = model_allocation_at(address);
    return allocation && allocation->opens > 0;
}

void model_count_copy(uintptr_t to, uintptr_t from, size_t bytes)
{
    if (fake_gpu.speaks && (is_imported(to) || is_imported(from)))
        traffic += bytes;
}

static __attribute__((destructor)) void print_traffic(void)
{
    if (traffic > 0)
        fprintf(stderr, "the stand-in: %zu bytes went through IPC\n", traffic);
}
