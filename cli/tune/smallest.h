/* smallest.h: the smallest device on which every trace fits under given options. */
#pragma once

#include "cli/tune/job.h"

/* A multiple of the driver's page that was tried both as the device's size and as device.limit. 0 if the traces have
 * no device memory, or no size was found. `measured` holds their results under `settings`. */
uint64_t smallest_device(const tune_job *job, json_t *settings, const trial_result measured[]);
