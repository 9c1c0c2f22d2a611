/* catching.cpp: calls the hooks that throw, which ctypes cannot. Each function returns the message, or NULL. */
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace
{

template <typename Call> const char *message_of(Call call)
{
    static thread_local std::string message;
    try {
        call();
        return nullptr;
    } catch (const std::exception &error) {
        message = error.what();
        return message.c_str();
    }
}

} // namespace

extern "C" const char *try_malloc(void *(*hook)(size_t, int, void *), size_t bytes, int device, void *stream,
                                  void **ptr)
{
    return message_of([&] { *ptr = hook(bytes, device, stream); });
}

extern "C" const char *try_set_fraction(void (*hook)(double, int), double fraction)
{
    return message_of([&] { hook(fraction, 0); });
}

/* Enough of PyTorch's streams for the hooks to take `own_stream` for one of those that last. */
extern "C" {
void *own_stream;
}

namespace c10::cuda
{

class CUDAStream
{
  public:
    void *stream() const;

  private:
    [[maybe_unused]] long place_ = 0;
    [[maybe_unused]] long id_ = 1;
};

void *CUDAStream::stream() const // NOLINT(readability-convert-member-functions-to-static)
{
    return own_stream;
}

CUDAStream getCurrentCUDAStream(signed char /*device*/)
{
    return {};
}

} // namespace c10::cuda

/* Enough of PyTorch's allocators and of the runtime to send a tensor. tools/test_torch.sh tests the real ones. */
struct ipc_handle {
    char bytes[64];
};

extern "C" {
int (*export_from_driver)(ipc_handle *, void *);
void (*collect)();
int last_error;
int devices_of_own_allocator;

int cudaIpcGetMemHandle(ipc_handle *handle, void *ptr)
{
    return last_error = export_from_driver(handle, ptr);
}

int cudaGetLastError()
{
    return std::exchange(last_error, 0);
}

const char *cudaGetErrorString(int /*error*/)
{
    return "the runtime's words";
}
}

struct shareable_handle {
    std::ptrdiff_t offset;
    std::string handle;
};

namespace torch
{

bool CudaIPCCollect()
{
    collect();
    return true;
}

namespace cuda::CUDAPluggableAllocator
{

struct CUDAPluggableAllocator {
    virtual void init(int devices);
    virtual void cacheInfo(signed char device, size_t *bytes);
    virtual shareable_handle shareIpcHandle(void *ptr);
    virtual std::shared_ptr<void> getIpcDevPtr(std::string handle);
};

void CUDAPluggableAllocator::init(int /*devices*/)
{
}

void CUDAPluggableAllocator::cacheInfo(signed char /*device*/, size_t * /*bytes*/)
{
    throw std::runtime_error("no cacheInfo");
}

shareable_handle CUDAPluggableAllocator::shareIpcHandle(void * /*ptr*/)
{
    throw std::runtime_error("no shareIpcHandle");
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the symbol's name must be PyTorch's.
std::shared_ptr<void> CUDAPluggableAllocator::getIpcDevPtr(std::string /*handle*/)
{
    throw std::runtime_error("no getIpcDevPtr");
}

} // namespace cuda::CUDAPluggableAllocator
} // namespace torch

namespace
{

using pluggable_allocator = torch::cuda::CUDAPluggableAllocator::CUDAPluggableAllocator;

struct own_allocator : pluggable_allocator {
    void init(int devices) override
    {
        devices_of_own_allocator += devices;
    }

    std::shared_ptr<void> getIpcDevPtr(std::string handle) override
    {
        return std::make_shared<int>(std::stoi(handle));
    }
};

own_allocator own;
pluggable_allocator pluggable;

} // namespace

namespace c10::cuda
{

signed char device_count()
{
    return 2;
}

namespace CUDACachingAllocator
{
pluggable_allocator *allocator = &own;
}

} // namespace c10::cuda

using c10::cuda::CUDACachingAllocator::allocator;

extern "C" void change_current_allocator()
{
    allocator = &pluggable;
}

extern "C" const char *try_cache_info(size_t *bytes)
{
    return message_of([&] { allocator->cacheInfo(0, bytes); });
}

extern "C" const char *try_send(void *ptr, std::ptrdiff_t *offset, char *handle, size_t *bytes)
{
    return message_of([&] {
        shareable_handle sent = allocator->shareIpcHandle(ptr);
        *offset = sent.offset;
        *bytes = sent.handle.copy(handle, *bytes);
    });
}

extern "C" const char *try_receive(const char *handle, int *number)
{
    return message_of([&] { *number = *static_cast<int *>(allocator->getIpcDevPtr(handle).get()); });
}
