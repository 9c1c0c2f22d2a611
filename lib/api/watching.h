/* watching.h: starts and ends the trace and the report that the options ask for. */
#pragma once

#include "lib/config/options.h"

/* The last step of a start, so that one which fails replaces no trace. */
weir_status weir_watching_begin(const weir_config *config);

/* While the blocks that the program has left are still live. If weir never stops, the process's exit calls it. */
void weir_watching_end(void);
