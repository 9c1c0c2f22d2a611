/* promises.h: checks what the fast paths take on trust. A broken promise is a finding, and WEIR_ERR_STATE.
 *
 * A driver may crash on a destroyed handle, so a stream is asked about only during a call that passes it. */
#pragma once

#include "lib/arena/arena.h"

/* For a call that may use the driver. `stream` is NULL for none. */
weir_status weir_promises_check(void *stream);
