/* script.h: writes a trace call by call, and reads the report on it. */
#pragma once

#include <jansson.h>

#include "cli/trace/builder.h"
#include "test/support/checks.h"

/* The one trace of this test. Calls take the arena and the label of `next`. */
extern trace_builder builder;
extern trace_event next;

void use_arena(weir_kind kind, int device, const char *name);
void use_label(const char *label);
void call(trace_action action, uint64_t address, uint64_t bytes);

/* 170 MiB in blocks that fill their own segments badly. Three in four go, and larger ones come that fit no hole. */
void scatter(void);

/* Both check all that must hold of every report. The result lasts until the next call of either. */
json_t *report_on(const trace *played, const char *conf);
json_t *report(const char *conf);

/* `path` is like "arenas.0.moments.end". The first gives NULL for what is absent, and the others fail. */
json_t *at(const json_t *root, const char *path);
uint64_t number_at(const json_t *root, const char *path);
const char *text_at(const json_t *root, const char *path);
