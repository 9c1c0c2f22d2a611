/* Legacy IPC between two processes. The peer is forked before either has touched the driver. */
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/preload/program.h"

enum {
    MAX_BLOCKS = 8,
    ANSWER = 100 /* The peer adds this to what it finds. */
};

typedef struct {
    CUipcMemHandle handle;
    size_t offset; /* To add to what opens. */
    size_t bytes;
} shared_block;

typedef struct {
    size_t count;
    shared_block blocks[MAX_BLOCKS];
} message;

typedef struct {
    pid_t process;
    int socket;
} peer;

/* Block `index` holds index + 1. All are open at once, and each stays good while others of its segment close. */
static void open_all(const message *sent, __typeof__(cu.cuIpcOpenMemHandle_v2) open_handle,
                     __typeof__(cu.cuIpcCloseMemHandle) close_handle)
{
    CUdeviceptr opened[MAX_BLOCKS];
    for (size_t index = 0; index < sent->count; index++)
        assert_cuda(open_handle(&opened[index], sent->blocks[index].handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    for (uint32_t index = 0; index < sent->count; index++) {
        const shared_block *block = &sent->blocks[index];
        CUdeviceptr start;
        assert_cuda(cu.cuMemGetAddressRange_v2(&start, NULL, opened[index] + block->bytes - 1));
        assert_cuda(start == opened[index] ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN);
        gpu_expect(NULL, (char *)opened[index] + block->offset, block->bytes, index + 1);
        gpu_fill(NULL, (char *)opened[index] + block->offset, block->bytes, index + 1 + ANSWER);
        gpu_synchronize();
        assert_cuda(close_handle(opened[index]));
    }
    assert_cuda(close_handle(opened[0]) != CUDA_SUCCESS ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN);
}

static void open_with_preload(const message *sent)
{
    open_all(sent, cu.cuIpcOpenMemHandle_v2, cu.cuIpcCloseMemHandle);
}

static void open_without_preload(const message *sent)
{
    __typeof__(cu.cuIpcOpenMemHandle_v2) open_handle;
    __typeof__(cu.cuIpcCloseMemHandle) close_handle;
    find_unwrapped("cuIpcOpenMemHandle_v2", &open_handle);
    find_unwrapped("cuIpcCloseMemHandle", &close_handle);
    open_all(sent, open_handle, close_handle);
}

static void fail_to_open_without_preload(const message *sent)
{
    __typeof__(cu.cuIpcOpenMemHandle_v2) open_handle;
    find_unwrapped("cuIpcOpenMemHandle_v2", &open_handle);
    for (size_t index = 0; index < sent->count; index++) {
        CUdeviceptr opened;
        CUresult result = open_handle(&opened, sent->blocks[index].handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
        assert_cuda(result == CUDA_ERROR_INVALID_VALUE ? CUDA_SUCCESS : result ? result : CUDA_ERROR_UNKNOWN);
    }
}

static peer start_peer(void (*act)(const message *))
{
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    pid_t process = fork();
    cr_assert_geq(process, 0);
    close(ends[process ? 1 : 0]);
    if (process)
        return (peer){process, ends[0]};
    message sent;
    alarm(60); /* An assertion that fails here waits for ever to be heard. */
    program_start(NULL);
    if (read(ends[1], &sent, sizeof sent) != sizeof sent)
        _exit(1);
    act(&sent);
    gpu_finish();
    _exit(write(ends[1], "", 1) != 1);
}

static void hand_over(peer other, const message *sent)
{
    char done;
    gpu_synchronize();
    cr_assert_eq(write(other.socket, sent, sizeof *sent), sizeof *sent);
    cr_assert_eq(read(other.socket, &done, 1), 1, "the peer failed");
    waitpid(other.process, NULL, 0);
}

typedef enum {
    BY_POINTER,
    BY_RANGE, /* As MPI libraries do, from an address inside the block. */
    BY_SEGMENT
} export_style;

static shared_block export_block(char *block, size_t bytes, export_style style)
{
    shared_block shared = {.bytes = bytes};
    CUdeviceptr exported = address_of(style == BY_SEGMENT ? info_of(block).base : block);
    if (style == BY_RANGE)
        assert_cuda(cu.cuMemGetAddressRange_v2(&exported, NULL, address_of(block + bytes / 2)));
    shared.offset = address_of(block) - exported;
    assert_cuda(cu.cuIpcGetMemHandle(&shared.handle, exported));
    return shared;
}

static void share(const char *conf, export_style style, void (*act)(const message *))
{
    static const size_t sizes[] = {MIB, MIB, MIB, MIB, 4 * KIB, 4 * KIB, 64 * MIB};
    peer other = start_peer(act);
    program_start(conf);
    char *blocks[COUNT_OF(sizes)];
    message sent = {.count = COUNT_OF(sizes)};
    for (uint32_t index = 0; index < sent.count; index++) {
        blocks[index] = allocate_by(PLAIN, sizes[index]);
        gpu_fill(NULL, blocks[index], sizes[index], index + 1);
        sent.blocks[index] = export_block(blocks[index], sizes[index], style);
    }
    cr_expect_eq(stat_of("device.driver_allocations") < sent.count, !conf || !strstr(conf, "pooling=off"));
    hand_over(other, &sent);
    for (uint32_t index = 0; index < sent.count; index++)
        gpu_expect(NULL, blocks[index], sizes[index], index + 1 + ANSWER);
    gpu_finish();
}

Test(ipc, s18_a_peer_under_the_preload_sees_each_block)
{
    share(NULL, BY_POINTER, open_with_preload);
}

Test(ipc, s18_an_export_by_address_range_shows_each_block)
{
    share("device.initial=128MiB", BY_RANGE, open_with_preload);
}

Test(ipc, s19_base_plus_offset_shows_any_peer_each_block)
{
    share("device.initial=128MiB", BY_SEGMENT, open_without_preload);
}

Test(ipc, with_pooling_off_any_peer_sees_each_block)
{
    share("device.pooling=off", BY_POINTER, open_without_preload);
}

Test(ipc, a_peer_without_the_preload_is_refused_rather_than_misled)
{
    peer other = start_peer(fail_to_open_without_preload);
    program_start("device.initial=512MiB");
    allocate_by(PLAIN, MIB);
    message sent = {.count = MAX_BLOCKS};
    for (size_t index = 0; index < sent.count; index++) {
        size_t bytes = (size_t)1000 << (2 * index);
        char *block = allocate_by(PLAIN, bytes);
        cr_assert_gt(info_of(block).offset, 0);
        sent.blocks[index] = export_block(block, bytes, BY_POINTER);
    }
    hand_over(other, &sent);
    gpu_finish();
}
