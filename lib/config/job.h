/* job.h: the ranks that were launched with this process on its node, as /proc shows them. */
#pragma once

#include "lib/config/launcher.h"

/* The same for the ranks of one job on one node, and different for any other job that runs there meanwhile. */
uint64_t weir_job_id(void);

/* Gives `visit` the variables of each of the job's other processes on the node, and its start in clock ticks. */
typedef void weir_job_visitor(char *const *variables, uint64_t started, void *context);
void weir_job_visit(weir_job_visitor *visit, void *context);

/* As the launcher says, but an estimate is raised to the most that were ever seen. The caller provides the locking. */
unsigned weir_job_ranks_on_node(void);

/* Whether the process had this value from its start. Only such values show in /proc. */
bool weir_job_started_with(const char *name, const char *value);
