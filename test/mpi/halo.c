/* halo.c: a ring of ranks exchanges device buffers through a GPU-aware MPI, and checks every byte.
 *
 *     mpirun -n 2 halo STEPS SEED [LARGEST_KIB]
 *
 * Each step frees all buffers and takes new ones of other sizes, so what MPI has cached about an address goes stale.
 * Build it from the root of the checkout:
 *
 *     mpicc -O2 -I. test/mpi/halo.c -lcuda                 on the driver
 *     mpicc -O2 -DHALO_RUNTIME test/mpi/halo.c -lcudart    on the runtime, which may be static
 *
 * With -DHALO_WEIR -Iinclude -lweir as well, the buffers come from weir_malloc. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef HALO_RUNTIME
#include <cuda_runtime_api.h>
#else
#include "lib/backend/cuda_types.h"
#define WEIR_CUDA_CALL(symbol, since, parameters) CUresult symbol parameters;
#include "lib/backend/cuda_calls.def"
#endif
#ifdef HALO_WEIR
#include <weir/weir.h>
#endif

enum {
    MESSAGES = 6, /* That a rank sends in a step. Even ones go left, and odd ones right. */
    SMALLEST = 4 << 10,
    DEFAULT_LARGEST_KIB = 32 << 10,
    MAX_LARGEST_KIB = 1 << 20,
    SHIFTS = 1 << 16
};

#define REQUIRE(call) require((int)(call), #call)

static void require(int failure, const char *call)
{
    int started;
    if (!failure)
        return;
    fprintf(stderr, "halo: %s gave %d\n", call, failure);
    if (MPI_Initialized(&started) == MPI_SUCCESS && started)
        MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

#ifdef HALO_RUNTIME
static void start_device(void)
{
    REQUIRE(cudaSetDevice(0));
    REQUIRE(cudaFree(NULL));
}

static void copy(void *to, const void *from, size_t bytes)
{
    REQUIRE(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
    REQUIRE(cudaStreamSynchronize(NULL));
}
#else
static void start_device(void)
{
    CUcontext context;
    REQUIRE(cuInit(0));
    REQUIRE(cuDevicePrimaryCtxRetain(&context, 0));
    REQUIRE(cuCtxSetCurrent(context));
}

static void copy(void *to, const void *from, size_t bytes)
{
    REQUIRE(cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, bytes, NULL));
    REQUIRE(cuStreamSynchronize(NULL));
}
#endif

static void *take(size_t bytes)
{
    void *buffer;
#if defined HALO_WEIR
    REQUIRE(weir_malloc(&buffer, bytes, WEIR_DEVICE));
#elif defined HALO_RUNTIME
    REQUIRE(cudaMalloc(&buffer, bytes));
#else
    CUdeviceptr address;
    REQUIRE(cuMemAlloc_v2(&address, bytes));
    buffer = (void *)(uintptr_t)address;
#endif
    return buffer;
}

static void give_back(void *buffer)
{
#if defined HALO_WEIR
    REQUIRE(weir_free(buffer));
#elif defined HALO_RUNTIME
    REQUIRE(cudaFree(buffer));
#else
    REQUIRE(cuMemFree_v2((uintptr_t)buffer));
#endif
}

typedef struct {
    uint64_t seed;
    size_t largest;
    int rank;
    int ranks;
    unsigned char *noise; /* Each message is a stretch of this. */
    unsigned char *received;
    uint64_t wrong_bytes;
    uint64_t checksum;
    double seconds;
} exchange;

typedef struct {
    const unsigned char *data;
    size_t bytes;
} message;

static uint64_t hash(uint64_t state, uint64_t value)
{
    state = (state + value + 1) * UINT64_C(0xD6E8FEB86659FD93);
    state = (state ^ state >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return state ^ state >> 32;
}

/* Sender and receiver both work it out. Sizes are spread evenly over the powers of two, and those of one step lie
 * within a factor of four, so that the whole layout shifts from step to step. */
static message message_of(const exchange *run, uint64_t step, int sender, int index)
{
    uint64_t doublings = 0;
    while ((size_t)SMALLEST << doublings < run->largest)
        doublings++;
    uint64_t of_step = hash(hash(0, run->seed), step);
    uint64_t own = hash(hash(of_step, (uint64_t)sender), (uint64_t)index);
    size_t most = run->largest >> of_step % (doublings + 1);
    return (message){run->noise + hash(own, 0) % SHIFTS, most - own % (most / 4 * 3)};
}

static int neighbour(const exchange *run, int side)
{
    return (run->rank + (side % 2 ? 1 : run->ranks - 1)) % run->ranks;
}

static void check(exchange *run, const void *buffer, message expected)
{
    copy(run->received, buffer, expected.bytes);
    if (memcmp(run->received, expected.data, expected.bytes) != 0) {
        for (size_t at = 0; at < expected.bytes; at++)
            run->wrong_bytes += run->received[at] != expected.data[at];
    }
    uint64_t sum = expected.bytes;
    memset(run->received + expected.bytes, 0, sizeof sum);
    for (size_t at = 0; at < expected.bytes; at += sizeof sum) {
        uint64_t word;
        memcpy(&word, run->received + at, sizeof word);
        sum += word;
    }
    run->checksum = hash(run->checksum, sum);
}

static void take_step(exchange *run, uint64_t step)
{
    message sent[MESSAGES];
    message expected[MESSAGES];
    void *outgoing[MESSAGES];
    void *incoming[MESSAGES];
    MPI_Request requests[2 * MESSAGES];
    for (int index = 0; index < MESSAGES; index++) {
        sent[index] = message_of(run, step, run->rank, index);
        expected[index] = message_of(run, step, neighbour(run, index + 1), index);
        outgoing[index] = take(sent[index].bytes);
        incoming[index] = take(expected[index].bytes);
        copy(outgoing[index], sent[index].data, sent[index].bytes);
    }

    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (int index = 0; index < MESSAGES; index++) {
        MPI_Irecv(incoming[index], (int)expected[index].bytes, MPI_BYTE, neighbour(run, index + 1), index,
                  MPI_COMM_WORLD, &requests[index]);
        MPI_Isend(outgoing[index], (int)sent[index].bytes, MPI_BYTE, neighbour(run, index), index, MPI_COMM_WORLD,
                  &requests[MESSAGES + index]);
    }
    MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
    run->seconds += MPI_Wtime() - began;

    for (int index = 0; index < MESSAGES; index++) {
        check(run, incoming[index], expected[index]);
        give_back(outgoing[index]);
        give_back(incoming[index]);
    }
}

static uint64_t number_in(const char *text, uint64_t least, uint64_t most)
{
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    if (end == text || *end || value < least || value > most) {
        fprintf(stderr, "halo: '%s' is not a number from %" PRIu64 " to %" PRIu64 "\n", text, least, most);
        exit(2);
    }
    return value;
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc > 4) {
        fputs("usage: halo STEPS SEED [LARGEST_KIB]\n", stderr);
        return 2;
    }
    uint64_t steps = number_in(argv[1], 1, UINT32_MAX);
    exchange run = {.seed = number_in(argv[2], 0, UINT64_MAX), .largest = (size_t)DEFAULT_LARGEST_KIB << 10};
    if (argc == 4)
        run.largest = number_in(argv[3], SMALLEST >> 10, MAX_LARGEST_KIB) << 10;
    run.noise = malloc(run.largest + SHIFTS);
    run.received = malloc(run.largest + sizeof run.checksum);
    REQUIRE(!run.noise || !run.received);
    for (size_t at = 0; at < run.largest + SHIFTS; at += sizeof(uint64_t))
        memcpy(run.noise + at, &(uint64_t){hash(0, at)}, sizeof(uint64_t));

    start_device(); /* Open MPI's smcuda looks for a context as it starts. */
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &run.ranks);
    for (uint64_t step = 0; step < steps; step++)
        take_step(&run, step);

    uint64_t totals[] = {run.wrong_bytes, run.checksum};
    MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (run.rank == 0) {
        printf("%" PRIu64 " wrong bytes, checksum %016" PRIx64 "\n", totals[0], totals[1]);
        fflush(stdout);
        fprintf(stderr, "seconds exchanging: %.4f\n", run.seconds);
    }
    MPI_Finalize();
    free(run.noise);
    free(run.received);
    return totals[0] != 0;
}
