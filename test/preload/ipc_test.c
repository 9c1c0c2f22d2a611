/* Legacy IPC between two processes. The peer is forked before either has touched the driver. */
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/preload/any_program.h"
#include "test/support/gpu_vendor.h"

enum {
    LAZY_PEER_ACCESS = 1,
    INVALID_VALUE = 1,
    MAX_BLOCKS = 8,
    ANSWER = 100 /* The peer adds this to what it finds. */
};

typedef struct {
    char bytes[64];
} ipc_handle;

typedef struct {
    ipc_handle handle;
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

/* CUDA and HIP differ only in the names. */
static struct {
    unsigned (*export)(ipc_handle *, void *);
    unsigned (*open)(char **, ipc_handle, unsigned);
    unsigned (*close)(char *);
    unsigned (*range)(char **, size_t *, void *);
} ipc;

static void find_calls(void (*find)(const char *, void *))
{
    bool hip = gpu_memtype() == WEIR_MEMTYPE_HIP;
    find(hip ? "hipIpcGetMemHandle" : "cuIpcGetMemHandle", &ipc.export);
    find(hip ? "hipIpcOpenMemHandle" : "cuIpcOpenMemHandle_v2", &ipc.open);
    find(hip ? "hipIpcCloseMemHandle" : "cuIpcCloseMemHandle", &ipc.close);
    find(hip ? "hipMemGetAddressRange" : "cuMemGetAddressRange_v2", &ipc.range);
}

/* Criterion cannot hear an assertion in the peer, so this aborts. */
#define require(condition) check_vendor(!(condition), #condition, __FILE__, __LINE__)

/* Block `index` holds index + 1. All are open at once, and each stays good while others of its segment close. */
static void open_all(const message *sent)
{
    char *opened[MAX_BLOCKS] = {0};
    for (size_t index = 0; index < sent->count; index++)
        require(ipc.open(&opened[index], sent->blocks[index].handle, LAZY_PEER_ACCESS) == 0);
    for (uint32_t index = 0; index < sent->count; index++) {
        const shared_block *block = &sent->blocks[index];
        char *start;
        size_t bytes;
        require(ipc.range(&start, &bytes, opened[index] + block->bytes - 1) == 0 && start == opened[index]);
        gpu_expect(NULL, opened[index] + block->offset, block->bytes, index + 1);
        gpu_fill(NULL, opened[index] + block->offset, block->bytes, index + 1 + ANSWER);
        gpu_synchronize();
        require(ipc.close(opened[index]) == 0);
    }
    require(ipc.close(opened[0]) != 0);
}

static void open_with_preload(const message *sent)
{
    find_calls(find_wrapped);
    open_all(sent);
}

/* As Open MPI 4.1 does. */
static void open_by_the_old_form(const message *sent)
{
    find_calls(find_wrapped);
    if (gpu_memtype() != WEIR_MEMTYPE_HIP)
        find_wrapped("cuIpcOpenMemHandle", &ipc.open);
    open_all(sent);
}

static void open_without_preload(const message *sent)
{
    find_calls(find_unwrapped);
    open_all(sent);
}

static void fail_to_open_without_preload(const message *sent)
{
    char *opened;
    find_calls(find_unwrapped);
    for (size_t index = 0; index < sent->count; index++)
        require(ipc.open(&opened, sent->blocks[index].handle, LAZY_PEER_ACCESS) == INVALID_VALUE);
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
    alarm(20); /* An assertion that fails here waits for ever to be heard. */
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
    char *exported = style == BY_SEGMENT ? info_of(block).base : block;
    find_calls(find_wrapped);
    if (style == BY_RANGE)
        require(ipc.range(&exported, &(size_t){0}, block + bytes / 2) == 0);
    shared.offset = (size_t)(block - exported);
    require(ipc.export(&shared.handle, exported) == 0);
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
        blocks[index] = gpu_take_foreign(sizes[index], WEIR_DEVICE);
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

Test(ipc, the_old_open_takes_several_blocks_of_one_segment)
{
    share("device.initial=128MiB", BY_POINTER, open_by_the_old_form);
}

Test(ipc, s18_by_default_any_peer_opens_the_segment_of_each_block)
{
    share(NULL, BY_SEGMENT, open_without_preload);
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
    gpu_take_foreign(MIB, WEIR_DEVICE);
    message sent = {.count = MAX_BLOCKS};
    for (size_t index = 0; index < sent.count; index++) {
        size_t bytes = (size_t)1000 << (2 * index);
        char *block = gpu_take_foreign(bytes, WEIR_DEVICE);
        cr_assert_gt(info_of(block).offset, 0);
        sent.blocks[index] = export_block(block, bytes, BY_POINTER);
    }
    hand_over(other, &sent);
    gpu_finish();
}
