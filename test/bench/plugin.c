/* plugin.c: peers that behave in each way that the race must survive. FLAW=NAME spoils the plugin itself. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The table is changed as the library loads, so it cannot be the constant that the header declares. */
#define weir_bench_plugin declared_plugin
#include "bench/plugin.h"
#undef weir_bench_plugin

enum {
    /* Only the workload pair16m asks for this much. */
    LARGE_BYTES = 16 << 20,
    HOARD_BYTES = 4 * LARGE_BYTES
};

static const weir_bench_setup *setup;

static void open_quietly(const weir_bench_setup *given)
{
    setup = given;
}

static void open_noisily(const weir_bench_setup *given)
{
    setup = given;
    puts("noise");
    fflush(stdout);
}

static void refuse(const weir_bench_setup *given)
{
    given->fail("not today");
}

static void *allocate(size_t bytes, void *stream)
{
    (void)bytes, (void)stream;
    return &setup;
}

static void *crash(size_t bytes, void *stream)
{
    if (bytes == LARGE_BYTES)
        abort();
    return allocate(bytes, stream);
}

static void *leave(size_t bytes, void *stream)
{
    if (bytes == LARGE_BYTES)
        _exit(0);
    return allocate(bytes, stream);
}

static void *hang(size_t bytes, void *stream)
{
    if (bytes == LARGE_BYTES)
        pause();
    return allocate(bytes, stream);
}

static void *give_up(size_t bytes, void *stream)
{
    if (bytes == LARGE_BYTES)
        setup->fail("too large");
    return allocate(bytes, stream);
}

static void *give_null(size_t bytes, void *stream)
{
    return bytes == LARGE_BYTES ? NULL : allocate(bytes, stream);
}

static void forget(void *ptr, size_t bytes, void *stream)
{
    (void)ptr, (void)bytes, (void)stream;
}

static void complain(void *ptr, size_t bytes, void *home, void *stream)
{
    (void)ptr, (void)bytes;
    setup->fail(home != stream ? "freed elsewhere" : "freed at home");
}

static void close_nothing(void)
{
}

/* This peer checks each free against its allocation, and tells how many crossed to another thread and stream. */
typedef struct {
    size_t bytes;
    void *stream;
    const char *thread;
} receipt;

static _Thread_local char this_thread;
static atomic_int live_receipts;
static atomic_int handovers;

static void *issue(size_t bytes, void *stream)
{
    receipt *block = malloc(sizeof *block);
    *block = (receipt){bytes, stream, &this_thread};
    live_receipts++;
    return block;
}

static void redeem_elsewhere(void *ptr, size_t bytes, void *home, void *stream)
{
    receipt *block = ptr;
    if (!block || block->bytes != bytes || block->stream != home)
        setup->fail("a free does not match its allocation");
    handovers += home != stream && block->thread != &this_thread;
    live_receipts--;
    free(block);
}

static void redeem(void *ptr, size_t bytes, void *stream)
{
    redeem_elsewhere(ptr, bytes, stream, stream);
}

static void audit(void)
{
    fprintf(stderr, "audit: %d live, %d handed over\n", live_receipts, atomic_exchange(&handovers, 0));
}

/* The next two peers hold one allocation of the driver's. */
static char *hoard;

static void *driver_function(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

static void take_hoard(const weir_bench_setup *given)
{
    int (*take)(char **, size_t);
    memcpy(&take, &(void *){driver_function("cuMemAlloc_v2")}, sizeof take);
    if (take(&hoard, HOARD_BYTES) != 0)
        given->fail("no hoard");
}

static void return_hoard(void)
{
    int (*give)(char *);
    memcpy(&give, &(void *){driver_function("cuMemFree_v2")}, sizeof give);
    give(hoard);
}

static void *reuse_at_once(size_t bytes, void *stream)
{
    (void)bytes, (void)stream;
    return hoard;
}

static void wait_for_stream(void *ptr, size_t bytes, void *stream)
{
    int (*synchronize)(void *);
    (void)ptr, (void)bytes;
    memcpy(&synchronize, &(void *){driver_function("cuStreamSynchronize")}, sizeof synchronize);
    synchronize(stream);
}

/* The stand-in runs kernels at once, so the consumer is made to lag, as it would on a GPU. */
static void stall_stream(void *ptr, size_t bytes, void *stream)
{
    int (*find)(void **, void *, const char *);
    int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
                  void **);
    void *delay;
    void *flags = NULL;
    unsigned calls = 100;
    memcpy(&find, &(void *){driver_function("cuModuleGetFunction")}, sizeof find);
    memcpy(&launch, &(void *){driver_function("cuLaunchKernel")}, sizeof launch);
    find(&delay, NULL, "delay");
    launch(delay, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ptr, &bytes, &calls, &flags}, NULL);
}

/* This peer's fit is 1.5. */
static void *take_half_more(size_t bytes, void *stream)
{
    int (*take)(void **, size_t);
    void *ptr;
    (void)stream;
    memcpy(&take, &(void *){driver_function("cuMemAlloc_v2")}, sizeof take);
    return take(&ptr, bytes + bytes / 2) == 0 ? ptr : NULL;
}

static void give_back(void *ptr, size_t bytes, void *stream)
{
    (void)bytes, (void)stream;
    hoard = ptr;
    return_hoard();
}

#define PEER(name, open, allocate)                                                                                     \
    {                                                                                                                  \
        name, "For tests", WEIR_BENCH_DEVICE, false, open, allocate, forget, NULL, close_nothing                       \
    }

static weir_bench_peer peers[] = {
    PEER("idle", open_noisily, allocate),
    PEER("refuses", refuse, allocate),
    PEER("crashes", open_quietly, crash),
    PEER("leaves", open_quietly, leave),
    PEER("hangs", open_quietly, hang),
    PEER("gives_up", open_quietly, give_up),
    PEER("gives_null", open_quietly, give_null),
    {"homely", "For tests", WEIR_BENCH_DEVICE, false, open_quietly, allocate, forget, complain, close_nothing},
    {"careful", "For tests", WEIR_BENCH_DEVICE, true, take_hoard, reuse_at_once, wait_for_stream, NULL, return_hoard},
    {"reckless", "For tests", WEIR_BENCH_DEVICE, true, take_hoard, reuse_at_once, stall_stream, NULL, return_hoard},
    {"auditor", "For tests", WEIR_BENCH_DEVICE, false, open_quietly, issue, redeem, redeem_elsewhere, audit},
    {"wasteful", "For tests", WEIR_BENCH_DEVICE, true, open_quietly, take_half_more, give_back, NULL, close_nothing},
};

weir_bench_peers weir_bench_plugin = {WEIR_BENCH_VERSION, sizeof peers / sizeof *peers, peers};

static __attribute__((constructor)) void spoil(void)
{
    const char *flaw = getenv("FLAW");
    if (!flaw)
        return;
    if (strcmp(flaw, "version") == 0)
        weir_bench_plugin.version++;
    else if (strcmp(flaw, "count") == 0)
        weir_bench_plugin.peer_count = 0;
    else if (strcmp(flaw, "name") == 0)
        peers[1].name = "two words";
    else if (strcmp(flaw, "function") == 0)
        peers[1].free = NULL;
    else if (strcmp(flaw, "memories") == 0)
        peers[1].memories = 8;
    else
        abort();
}
