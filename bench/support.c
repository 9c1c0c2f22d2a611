#include "bench/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void *resize_array(void *array, size_t count, size_t element_bytes)
{
    void *resized = reallocarray(array, count ? count : 1, element_bytes);
    if (!resized) {
        fprintf(stderr, "weir: the host has no memory for a table of %zu entries\n", count);
        exit(1);
    }
    return resized;
}

void *zeroed_array(size_t count, size_t element_bytes)
{
    return memset(resize_array(NULL, count, element_bytes), 0, count * element_bytes);
}

double nanoseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double times[], size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}
