/* targets.h: what weir aims for, as ratios within one run. A target whose peers did not run is left out. */
#pragma once

#include "bench/pinning.h"
#include "bench/queries.h"
#include "bench/recording.h"
#include "bench/runner/field.h"

void targets_judge_row(const bench_field *field, const bench_row *row);

/* Of one thread, or else of eight. */
void targets_judge_queries(const bench_field *field, query_result result, bool on_one_thread);
void targets_judge_recording(const char *course, recording_result result);
void targets_judge_pinning(const bench_field *field, pinning_result result);
