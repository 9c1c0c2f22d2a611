/* verdict.h: the outcome of tuning, as the file, as text and as JSON. */
#pragma once

#include <stdio.h>

#include "cli/tune/search.h"

typedef struct {
    const tune_job *job;
    json_t *carried; /* Options that go into the file as they are. */
    search_result found;
    trial_result *after; /* By trace. */
    uint64_t smallest_device;
} verdict;

void verdict_write_file(const verdict *self, FILE *to);
void verdict_print_text(const verdict *self, const char *output);
void verdict_print_json(const verdict *self);
