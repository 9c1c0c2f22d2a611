#include "lib/supply/share.h"

#include <unistd.h>

#include "lib/backend/backend.h"
#include "lib/backend/host_room.h"
#include "lib/config/binding.h"
#include "lib/config/job.h"
#include "lib/heap/block.h"

weir_status weir_share_divide(weir_kind kind, int device, size_t ranks_per_device, size_t share, weir_portion *portion)
{
    weir_device_attributes whole = {0};
    if (weir_kind_is_on_device(kind)) {
        WEIR_TRY(weir_driver.device_describe(device, &whole));
        portion->ranks = ranks_per_device == WEIR_AUTO ? weir_ranks_per_device(weir_driver.device_count)
                                                       : (unsigned)ranks_per_device;
    } else {
        whole.total_bytes = weir_host_memory();
        portion->ranks = weir_job_ranks_on_node();
    }
    size_t bytes =
        whole.total_bytes / WEIR_WHOLE_SHARE * share + whole.total_bytes % WEIR_WHOLE_SHARE * share / WEIR_WHOLE_SHARE;
    portion->bytes = bytes / portion->ranks & ~(WEIR_GRANULE - 1);
    return WEIR_OK;
}

weir_status weir_share_resolve(const weir_config *process, const weir_option *option, size_t value, weir_kind kind,
                               int device, weir_portion *portion)
{
    bool undivided =
        option->offset == offsetof(weir_arena_config, headroom); /* Every rank sees the same free memory. */
    return weir_share_divide(kind, device, undivided ? 1 : process->ranks_per_device, value - WEIR_SHARE, portion);
}
