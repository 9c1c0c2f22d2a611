/* preloaded.c: the calls of an unmodified program, whose instructions tools/test_instructions.sh counts under
 * `weir run` on the stand-in driver. `preloaded TRACE` fails if a warm call asks the driver more than it must. */
#include <dlfcn.h>
#include <string.h>

#include "cli/trace/workload.h"
#include "test/fake/cuda_api.h"
#include "test/fake/fake.h"
#include "test/instructions/counting.h"

enum {
    WARMING_PASSES = 3,
    PAIRS = 2000
};

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult(*symbol) parameters;
static struct {
#include "lib/backend/cuda_calls.def"
#include "test/fake/cuda_extra_calls.def"
} cu;

#define LOOK_UP(symbol) memcpy(&cu.symbol, &(void *){dlsym(dlopen("libcuda.so.1", RTLD_NOW), #symbol)}, sizeof(void *))

static char streamless; /* Its address stands for the lack of a stream. */

static void succeed(CUresult result)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "preloaded: a call gave %u\n", result);
        exit(1);
    }
}

static void play(const workload *work, CUdeviceptr *blocks, void *stream)
{
    for (const workload_call *call = work->calls, *end = call + work->count; call < end; call++) {
        CUdeviceptr *block = &blocks[call->slot];
        if (stream == &streamless)
            succeed(call->frees ? cu.cuMemFree_v2(*block) : cu.cuMemAlloc_v2(block, call->bytes));
        else
            succeed(call->frees ? cu.cuMemFreeAsync(*block, stream) : cu.cuMemAllocAsync(block, call->bytes, stream));
    }
}

static bool count_path(const char *name, workload work, void *stream, double most_driver_calls)
{
    CUdeviceptr *blocks = calloc(work.slots, sizeof *blocks);
    if (!blocks)
        return false;
    for (int pass = 0; pass < WARMING_PASSES; pass++)
        play(&work, blocks, stream);
    uint64_t before = fake_call_count(NULL);
    start_counting();
    play(&work, blocks, stream);
    stop_counting(name, work.count);
    double driver_calls = (double)(fake_call_count(NULL) - before) / (double)work.count;
    bool within = driver_calls <= most_driver_calls;
    printf("Driver calls a call: %-43s %8.2f  at most %-6g %s\n", name, driver_calls, most_driver_calls,
           within ? "ok" : "FAILED");
    free(blocks);
    workload_release(&work);
    return within;
}

int main(int count, char **words)
{
    workload recorded = {0};
    CUcontext context;
    CUstream stream;
    if (count != 2 || !trace_read_workload(words[1], &recorded)) {
        fputs("usage: preloaded TRACE\n", stderr);
        return 2;
    }
    fake_gpu.capacity = (size_t)80 << 30;
    LOOK_UP(cuInit);
    LOOK_UP(cuDevicePrimaryCtxRetain);
    LOOK_UP(cuCtxSetCurrent);
    LOOK_UP(cuStreamCreate);
    LOOK_UP(cuMemAlloc_v2);
    LOOK_UP(cuMemFree_v2);
    LOOK_UP(cuMemAllocAsync);
    LOOK_UP(cuMemFreeAsync);
    succeed(cu.cuInit(0));
    succeed(cu.cuDevicePrimaryCtxRetain(&context, 0));
    succeed(cu.cuCtxSetCurrent(context));
    succeed(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

    bool within = count_path("preload_pair", workload_pairs(64 << 10, PAIRS), stream, 0);
    within &= count_path("preload_default_stream", workload_pairs(64 << 10, PAIRS), NULL, 1);
    within &= count_path("preload_per_thread", workload_pairs(64 << 10, PAIRS), WEIR_STREAM_PER_THREAD, 1);
    within &= count_path("preload_streamless", workload_pairs(64 << 10, PAIRS), &streamless, 1.5);
    within &= count_path("preload_trace", recorded, stream, 0.12);
    return !within;
}
