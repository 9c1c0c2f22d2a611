/* support.h: small things that the benchmarks and the command share. */
#pragma once

#include <stddef.h>

/* As reallocarray, but it exits if the host runs out of memory. */
void *resize_array(void *array, size_t count, size_t element_bytes);

/* As calloc, likewise. */
void *zeroed_array(size_t count, size_t element_bytes);

double nanoseconds_now(void);

/* Sorts the times. */
double median(double times[], size_t count);
