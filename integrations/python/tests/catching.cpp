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
