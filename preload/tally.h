/* tally.h: counts and times the calls for `weir run`. Without that, each of these returns at once. */
#pragma once

#include "weir/weir.h"

bool preload_tally_is_kept(void);

/* Nanoseconds. */
uint64_t preload_tally_now(void);

void preload_tally_allocation(weir_kind kind, bool pooled, uint64_t began);
void preload_tally_free(uint64_t began, uint64_t waited);

/* The program only sees "out of memory", so the summary gives weir's reason. */
void preload_tally_refusal(const char *reason);
