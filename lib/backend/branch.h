/* branch.h: work that a driver takes only on another device's stream, kept in the order of the caller's stream. */
#pragma once

#include "lib/backend/table.h"

typedef struct {
    int device;
    void *stream;
} weir_branch;

/* Makes `follower` wait for the work on `leader`, through an event of its own. */
weir_status weir_branch_follow(weir_branch follower, weir_branch leader);

/* Makes `trunk` wait for the work on `side`, or else the host. `status` is that of the work, and is passed through. */
weir_status weir_branch_join(weir_branch trunk, weir_branch side, weir_status status);
