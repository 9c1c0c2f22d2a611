/* share.h: turns percentages into bytes. They are of a device's memory, or for the kinds that lie in the host, of
 * what the machine and the control groups allow there, and the ranks that use that memory divide them evenly. */
#pragma once

#include "lib/config/options.h"

typedef struct {
    size_t bytes;
    unsigned ranks;
} weir_portion;

/* `share` is in parts of WEIR_WHOLE_SHARE. Device and managed memory need the driver. */
weir_status weir_share_divide(weir_kind kind, int device, size_t ranks_per_device, size_t share, weir_portion *portion);

/* The same for an option's value. */
weir_status weir_share_resolve(const weir_config *process, const weir_option *option, size_t value, weir_kind kind,
                               int device, weir_portion *portion);
