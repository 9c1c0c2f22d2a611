/* team.h: runs one function on several threads that start together, and times them. */
#pragma once

#include <stddef.h>

/* Member 0 is the calling thread. Returns the nanoseconds from the first start to the last end. */
double team_run(size_t count, void (*work)(void *context, size_t member), void *context);
