// An all-reduce among all visible GPUs, with a new registered buffer in every step. It runs once with NCCL's own calls
// for each buffer, and once with an arena that calls them for each segment.
#include <nccl.h>
#include <weir/segments.h>
#include <weir/stream.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace
{

constexpr int steps = 200;

void check(int result, const char *call)
{
    if (result != 0) {
        std::fprintf(stderr, "%s returned %d\n", call, result);
        std::exit(1);
    }
}
#define CHECK(call) check((call), #call)

int allocate(void **ptr, size_t bytes, void *)
{
    return ncclMemAlloc(ptr, bytes);
}

int release(void *ptr, size_t, void *)
{
    return ncclMemFree(ptr);
}

int added(void *base, size_t bytes, void **token, void *comm)
{
    return ncclCommRegister(static_cast<ncclComm_t>(comm), base, bytes, token);
}

void removed(void *, size_t, void *token, void *comm)
{
    ncclCommDeregister(static_cast<ncclComm_t>(comm), token);
}

weir_arena *create_arena(int device, ncclComm_t comm)
{
    std::string name = "nccl" + std::to_string(device);
    weir_arena *arena;
    weir_upstream upstream = {};
    upstream.struct_size = sizeof upstream;
    upstream.allocate = allocate;
    upstream.release = release;
    WEIR_CHECK_OR_ABORT(weir_arena_create_over(name.c_str(), WEIR_DEVICE, device, NULL, 0, NULL, &upstream, &arena));
    WEIR_CHECK_OR_ABORT(weir_arena_watch(arena, added, removed, comm));
    return arena;
}

struct gpu {
    int device;
    ncclComm_t comm;
    cudaStream_t stream;
    weir_arena *arena; // Null for NCCL's own calls.
    void *buffer;
    void *registration;

    void take(size_t bytes)
    {
        CHECK(cudaSetDevice(device));
        if (arena) {
            WEIR_CHECK_OR_ABORT(weir_arena_malloc_async(arena, &buffer, bytes, 0, stream));
            return;
        }
        CHECK(ncclMemAlloc(&buffer, bytes));
        CHECK(ncclCommRegister(comm, buffer, bytes, &registration));
    }

    void give_back() const
    {
        if (arena) {
            WEIR_CHECK_OR_ABORT(weir_free_async(buffer, stream));
            return;
        }
        CHECK(ncclCommDeregister(comm, registration));
        CHECK(ncclMemFree(buffer));
    }
};

// Each byte is the step's number on every GPU, so its sum is known. Returns the number of wrong sums.
int step(std::vector<gpu> &gpus, int number)
{
    size_t bytes = static_cast<size_t>(1 + number % 16) << 20;
    int wrong = 0;
    for (gpu &one : gpus) {
        one.take(bytes);
        CHECK(cudaMemsetAsync(one.buffer, number, bytes, one.stream));
    }
    CHECK(ncclGroupStart());
    for (gpu &one : gpus)
        CHECK(ncclAllReduce(one.buffer, one.buffer, bytes, ncclUint8, ncclSum, one.comm, one.stream));
    CHECK(ncclGroupEnd());
    for (gpu &one : gpus) {
        unsigned char last;
        CHECK(cudaSetDevice(one.device));
        CHECK(cudaMemcpyAsync(&last, static_cast<char *>(one.buffer) + bytes - 1, 1, cudaMemcpyDefault, one.stream));
        CHECK(cudaStreamSynchronize(one.stream));
        wrong += last != static_cast<unsigned char>(number * gpus.size());
    }
    for (gpu &one : gpus)
        one.give_back();
    return wrong;
}

int run(const char *name, std::vector<gpu> &gpus)
{
    int wrong = step(gpus, 0); // NCCL connects in its first call.
    auto began = std::chrono::steady_clock::now();
    for (int number = 1; number <= steps; number++)
        wrong += step(gpus, number);
    std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - began;
    std::printf("%s: %.1f us a step on %zu GPUs, %d wrong sums\n", name, took.count() / steps, gpus.size(), wrong);
    return wrong;
}

} // namespace

int main()
{
    int count;
    CHECK(cudaGetDeviceCount(&count));
    std::vector<ncclComm_t> comms(count);
    std::vector<gpu> gpus(count);
    CHECK(ncclCommInitAll(comms.data(), count, nullptr));
    for (int device = 0; device < count; device++) {
        gpus[device].device = device;
        gpus[device].comm = comms[device];
        CHECK(cudaSetDevice(device));
        CHECK(cudaStreamCreateWithFlags(&gpus[device].stream, cudaStreamNonBlocking));
    }

    int wrong = run("ncclMemAlloc", gpus);
    for (gpu &one : gpus)
        one.arena = create_arena(one.device, one.comm);
    wrong += run("weir", gpus);

    for (gpu &one : gpus)
        WEIR_CHECK_OR_ABORT(weir_arena_destroy(one.arena));
    for (gpu &one : gpus)
        CHECK(ncclCommDestroy(one.comm));
    return wrong != 0;
}
