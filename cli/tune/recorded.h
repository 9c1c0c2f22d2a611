/* recorded.h: what the traces say about options and arenas, and what that rules out of the search. */
#pragma once

#include "cli/tune/job.h"

/* Fills in the job's `fixed`, `skipped` and `whole_device`, with a note on stderr for whatever is ruled out. It also
 * names each recorded option that is not in force now. weir must be stopped. */
void recorded_examine(tune_job *job);
