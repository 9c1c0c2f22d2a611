/* failure.hpp: how the module refuses a call. No exception leaves the module: see `guarded` in module.cpp. */
#pragma once

#include <sstream>
#include <stdexcept>

#include "weir/weir.h"

namespace weir_sycl
{

class failure : public std::runtime_error
{
  public:
    template <typename... Parts>
    explicit failure(weir_status status, const Parts &...parts) : std::runtime_error(join(parts...)), status_(status)
    {
    }

    weir_status status() const
    {
        return status_;
    }

  private:
    template <typename... Parts> static std::string join(const Parts &...parts)
    {
        std::ostringstream text;
        (text << ... << parts);
        return text.str();
    }

    weir_status status_;
};

} // namespace weir_sycl
