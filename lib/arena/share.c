#include "lib/arena/share.h"

#include <unistd.h>

#include "lib/backend/backend.h"
#include "lib/backend/host_room.h"
#include "lib/config/binding.h"
#include "lib/config/job.h"
#include "lib/heap/block.h"

weir_status weir_share_resolve(const weir_config *process, const weir_option *option, size_t value, weir_kind kind,
                               int device, weir_portion *portion)
{
    weir_device_attributes whole = {0};
    bool on_device = weir_kind_is_on_device(kind);
    if (on_device)
        WEIR_TRY(weir_driver.device_describe(device, &whole));
    else
        whole.total_bytes = weir_host_memory();
    if (option->offset == offsetof(weir_arena_config, headroom))
        portion->ranks = 1; /* Every rank sees the same free memory. */
    else if (!on_device)
        portion->ranks = weir_job_ranks_on_node();
    else if (process->ranks_per_device == WEIR_AUTO)
        portion->ranks = weir_ranks_per_device(weir_driver.device_count);
    else
        portion->ranks = (unsigned)process->ranks_per_device;
    size_t share = value - WEIR_SHARE;
    size_t bytes =
        whole.total_bytes / WEIR_WHOLE_SHARE * share + whole.total_bytes % WEIR_WHOLE_SHARE * share / WEIR_WHOLE_SHARE;
    portion->bytes = bytes / portion->ranks & ~(WEIR_GRANULE - 1);
    return WEIR_OK;
}
