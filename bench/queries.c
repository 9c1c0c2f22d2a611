#include "bench/queries.h"

#include "bench/library.h"
#include "bench/peers.h"
#include "bench/support.h"
#include "bench/team.h"

enum {
    QUERIED_BLOCKS = 64,
    QUERIES = 100000,
    PASSES = 9
};

typedef struct {
    int (*ask)(void *answer, const void *ptr);
    char *pointers[QUERIED_BLOCKS];
} questions;

static int ask_kind(void *answer, const void *ptr)
{
    return (int)library.pointer_kind(ptr, answer);
}

static int ask_info(void *answer, const void *ptr)
{
    ((weir_pointer_attributes *)answer)->struct_size = sizeof(weir_pointer_attributes);
    return (int)library.pointer_info(ptr, answer);
}

static int ask_vendor(void *answer, const void *ptr)
{
    return gpu_vendor.query(answer, ptr);
}

static void ask_all(void *context, size_t thread)
{
    const questions *self = context;
    max_align_t answer[256 / sizeof(max_align_t)];
    int failure = 0;
    for (size_t call = 0; call < QUERIES; call++)
        failure |= self->ask(answer, self->pointers[(call + thread) % QUERIED_BLOCKS]);
    gpu_check(failure, "a pointer query");
}

static double time_queries(questions *self, int (*ask)(void *, const void *), size_t threads)
{
    double times[PASSES];
    self->ask = ask;
    for (size_t pass = 0; pass < PASSES; pass++)
        times[pass] = team_run(threads, ask_all, self) / QUERIES;
    return median(times, PASSES);
}

query_result queries_run(const char *conf, size_t threads)
{
    questions self;
    peers_start_weir(conf);
    for (size_t index = 0; index < QUERIED_BLOCKS; index++) {
        void *block;
        size_t bytes = (size_t)256 << (index % 16);
        require(library.malloc_async(&block, bytes, WEIR_DEVICE, gpu_streams[0]));
        self.pointers[index] = (char *)block + bytes / 2 + 1;
    }
    query_result result = {.kind_ns = time_queries(&self, ask_kind, threads)};
    result.info_ns = time_queries(&self, ask_info, threads);
    result.vendor_ns = gpu_is_present() ? time_queries(&self, ask_vendor, threads) : 0;
    require(library.shutdown());
    return result;
}
