/* weir for C++: exceptions in place of status codes. */
#ifndef WEIR_WEIR_HPP
#define WEIR_WEIR_HPP

#include <cstdio>
#include <new>
#include <stdexcept>

#include "buffer.h"
#include "stream.h"
#include "weir.h"

namespace weir
{

/* ---- Errors ---- */

/** Any failure but WEIR_ERR_NO_MEMORY. what() gives the cause and the remedy. */
class error : public std::runtime_error
{
  public:
    error(weir_status status, const char *message) : std::runtime_error(message), status_(status)
    {
    }

    weir_status status() const noexcept
    {
        return status_;
    }

  private:
    weir_status status_;
};

/** WEIR_ERR_NO_MEMORY. what() says where the memory is. */
class out_of_memory : public std::bad_alloc
{
  public:
    explicit out_of_memory(const char *message) noexcept
    {
        std::snprintf(message_, sizeof message_, "%s", message);
    }

    const char *what() const noexcept override
    {
        return message_;
    }

  private:
    char message_[768]; /* Not a string, since the host may be out of memory too. */
};

/** Throws if `status`, which this thread's latest call to weir returned, is a failure. */
inline void check(weir_status status)
{
    if (status == WEIR_ERR_NO_MEMORY)
        throw out_of_memory(weir_last_error());
    if (status != WEIR_OK)
        throw error(status, weir_last_error());
}

} // namespace weir

#endif
