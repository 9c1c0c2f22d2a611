#include "lib/arena/share.h"

#include <unistd.h>

#include "lib/backend/backend.h"
#include "lib/config/launcher.h"
#include "lib/heap/block.h"

weir_status weir_share_resolve(const weir_config *process, const weir_option *option, size_t value, weir_kind kind,
                               int device, weir_portion *portion)
{
    weir_device_attributes whole = {.total_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize()};
    portion->ranks = weir_launcher_ranks_on_node();
    if (weir_kind_is_on_device(kind)) {
        WEIR_TRY(weir_driver.device_describe(device, &whole));
        portion->ranks = process->ranks_per_device == WEIR_AUTO
                             ? weir_launcher_ranks_per_device(weir_driver.device_count)
                             : (unsigned)process->ranks_per_device;
    }
    /* Every rank sees the same free memory. */
    if (option->offset == offsetof(weir_arena_config, headroom))
        portion->ranks = 1;
    size_t share = value - WEIR_SHARE;
    size_t bytes =
        whole.total_bytes / WEIR_WHOLE_SHARE * share + whole.total_bytes % WEIR_WHOLE_SHARE * share / WEIR_WHOLE_SHARE;
    portion->bytes = bytes / portion->ranks & ~(WEIR_GRANULE - 1);
    return WEIR_OK;
}
