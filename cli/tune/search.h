/* search.h: looks for the options that cost least. Unless it is cut short, its answer is always the same. */
#pragma once

#include "cli/tune/job.h"

typedef struct {
    json_t *settings; /* All of them, the user's included. */
    bool fits;
    bool bounded; /* The bound on the work ended the search. */
    size_t candidates;
} search_result;

/* `start` is the first candidate, and is not changed. */
search_result search_options(const tune_job *job, json_t *start);
