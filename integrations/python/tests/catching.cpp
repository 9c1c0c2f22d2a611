/* catching.cpp: calls the hooks that throw, which ctypes cannot. Each function returns the message, or NULL. */
#include <exception>
#include <string>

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
