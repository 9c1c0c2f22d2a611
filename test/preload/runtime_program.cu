// An ordinary program of the CUDA runtime, which knows nothing of weir. It must pass alone and under `weir run`.
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#define REQUIRE(condition) require((condition), #condition, __LINE__)
#define CHECK(call) REQUIRE((call) == cudaSuccess)

namespace
{

constexpr size_t mib = size_t{1} << 20;
constexpr int shared_blocks = 4;

void require(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    std::fprintf(stderr, "line %d: %s; last error %s\n", line, condition, cudaGetErrorName(cudaPeekAtLastError()));
    std::exit(1);
}

__global__ void put(int *word, int value)
{
    *word = value;
}

__global__ void copy_word(int *to, const int *from)
{
    *to = *from;
}

// Its stack makes the driver allocate for every thread that the device can hold, at the launch.
__global__ void put_with_large_stack(int *word, int index)
{
    volatile int stack[2048];
    for (int at = 0; at < 2048; at++)
        stack[at] = at;
    *word = stack[index];
}

int get(const int *word)
{
    int value = 0;
    CHECK(cudaMemcpy(&value, word, sizeof value, cudaMemcpyDefault));
    return value;
}

int *device_words(size_t bytes)
{
    int *block = nullptr;
    CHECK(cudaMalloc(&block, bytes));
    return block;
}

void use_every_kind()
{
    int *blocks[5] = {device_words(mib)};
    size_t pitch = 0;
    CHECK(cudaMallocPitch(&blocks[1], &pitch, 1000, 10));
    CHECK(cudaMallocAsync(&blocks[2], mib, nullptr));
    CHECK(cudaMallocManaged(&blocks[3], mib));
    CHECK(cudaMallocHost(&blocks[4], mib));
    const cudaMemoryType types[] = {cudaMemoryTypeDevice, cudaMemoryTypeDevice, cudaMemoryTypeDevice,
                                    cudaMemoryTypeManaged, cudaMemoryTypeHost};
    for (int index = 0; index < 5; index++) {
        cudaPointerAttributes attributes{};
        CHECK(cudaPointerGetAttributes(&attributes, blocks[index]));
        put<<<1, 1>>>(blocks[index], index);
        CHECK(cudaDeviceSynchronize());
        REQUIRE(attributes.type == types[index] && get(blocks[index]) == index);
    }
    CHECK(cudaFreeAsync(blocks[0], nullptr));
    for (int index = 1; index < 4; index++)
        CHECK(cudaFree(blocks[index]));
    CHECK(cudaFreeHost(blocks[4]));
}

void bind_textures()
{
    for (int index = 0; index < 4; index++) {
        cudaResourceDesc resource{};
        cudaTextureDesc sampling{};
        cudaTextureObject_t texture = 0;
        resource.resType = cudaResourceTypeLinear;
        resource.res.linear = {device_words(100), cudaCreateChannelDesc<int>(), 100};
        CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
        CHECK(cudaDestroyTextureObject(texture));
    }
}

void fail_and_recover()
{
    int *block = nullptr;
    REQUIRE(cudaMalloc(&block, size_t{1} << 44) == cudaErrorMemoryAllocation);
    REQUIRE(cudaGetLastError() == cudaErrorMemoryAllocation);
    block = device_words(mib);
    REQUIRE(cudaFree(block + 256) == cudaErrorInvalidValue && cudaGetLastError() == cudaErrorInvalidValue);
    CHECK(cudaFree(block));
    CHECK(cudaGetLastError());
}

void fill_device_and_free_it()
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    CHECK(cudaFree(device_words(free_bytes - 256 * mib)));
}

void use_memory_that_the_pool_held()
{
    cudaArray_t array = nullptr;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    int *word = device_words(sizeof(int));
    fill_device_and_free_it();
    CHECK(cudaMallocArray(&array, &format, 16384, 16384));
    CHECK(cudaFreeArray(array));
    fill_device_and_free_it();
    put_with_large_stack<<<1, 1>>>(word, 77);
    CHECK(cudaGetLastError());
    REQUIRE(get(word) == 77);
}

void replay_a_graph()
{
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    int *result = device_words(mib);
    int *temporary = nullptr;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMallocAsync(&temporary, mib, stream));
    put<<<1, 1, 0, stream>>>(temporary, 5);
    copy_word<<<1, 1, 0, stream>>>(result, temporary);
    CHECK(cudaFreeAsync(temporary, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    int *later = device_words(mib);
    put<<<1, 1, 0, stream>>>(later, 6);
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
    REQUIRE(get(result) == 5 && get(later) == 6);
}

int read_shared_blocks(int from)
{
    cudaIpcMemHandle_t handles[shared_blocks];
    REQUIRE(read(from, handles, sizeof handles) == sizeof handles);
    for (int index = 0; index < shared_blocks; index++) {
        void *block = nullptr;
        CHECK(cudaIpcOpenMemHandle(&block, handles[index], cudaIpcMemLazyEnablePeerAccess));
        REQUIRE(get(static_cast<int *>(block)) == 10 + index);
        CHECK(cudaIpcCloseMemHandle(block));
    }
    return 0;
}

void share_blocks(int to, pid_t peer)
{
    cudaIpcMemHandle_t handles[shared_blocks];
    for (int index = 0; index < shared_blocks; index++) {
        int *block = device_words(4096);
        put<<<1, 1>>>(block, 10 + index);
        CHECK(cudaIpcGetMemHandle(&handles[index], block));
    }
    int status = 0;
    CHECK(cudaDeviceSynchronize());
    REQUIRE(write(to, handles, sizeof handles) == sizeof handles);
    REQUIRE(waitpid(peer, &status, 0) == peer && status == 0);
}

} // namespace

int main()
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    const pid_t peer = fork();
    close(ends[peer == 0 ? 1 : 0]);
    if (peer == 0)
        return read_shared_blocks(ends[0]);
    use_every_kind();
    bind_textures();
    fail_and_recover();
    replay_a_graph();
    share_blocks(ends[1], peer);
    use_memory_that_the_pool_held();
    CHECK(cudaDeviceReset());
    use_every_kind();
    std::puts("passed");
    return 0;
}
