/* tally.h: counts and times the calls for `weir run`. Without that, each of these returns at once. */
#pragma once

#include "preload/report.h"

bool preload_tally_is_kept(void);

/* Nanoseconds. */
uint64_t preload_tally_now(void);

/* `bytes` is 0 if unknown. */
void preload_tally_allocation(weir_kind kind, preload_route route, size_t bytes, uint64_t began);
void preload_tally_free(uint64_t began, uint64_t waited);

/* A library asked to share memory of growth=vmm with another process, which CUDA's IPC cannot do. */
void preload_tally_unshared(void);

/* The program only sees "out of memory", so the summary gives weir's reason. */
void preload_tally_refusal(const char *reason);
