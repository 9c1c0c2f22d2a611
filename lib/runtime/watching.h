/* watching.h: starts and ends the trace, the report and the checks that the options ask for. */
#pragma once

#include "lib/config/options.h"
#include "lib/runtime/stage.h"

/* The last step of a start, so that one which fails replaces no trace. */
weir_status weir_watching_begin(const weir_config *config);

/* While the blocks that the program has left are still live. If weir never stops, the process's exit calls it. */
void weir_watching_end(void);

/* With the mutex held, as weir reaches a stage. */
void weir_watching_check_at_exit(weir_stage stage);
