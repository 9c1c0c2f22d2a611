/* memory.hpp: the USM that weir has taken in one context, and copies and fills of any memory.
 *
 * Lock: `mutex_` guards the map, and is held across no call of the runtime. */
#pragma once

#include <map>

#include "lib/backend/sycl_module/queues.hpp"

extern "C" {
#include "lib/backend/table.h"
}

namespace weir_sycl
{

class memory_set
{
  public:
    memory_set(queue_set &queues, bool pools_managed);

    /* NULL for lack of memory. */
    void *allocate(const weir_allocation &wish);
    void release(const weir_allocation &allocation);

    /* The base is known only for weir's own memory. */
    weir_allocation describe(const void *ptr);

    /* Where the runtime cannot tell, all that weir has not taken counts as free. */
    size_t free_bytes(int device);

    void copy(known_queue &queue, void *to, const void *from, size_t bytes);
    void fill(known_queue &queue, void *ptr, unsigned char value, size_t bytes);

  private:
    sycl::usm::alloc usm_kind_of(const weir_allocation &wish) const;
    template <typename Command>
    void run_beside(const weir_allocation &memory, const known_queue &queue, Command command);

    queue_set &queues_;
    const bool pools_managed_;
    std::mutex mutex_;
    std::map<uintptr_t, weir_allocation> by_end_;
};

} // namespace weir_sycl
