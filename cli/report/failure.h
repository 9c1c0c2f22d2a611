/* failure.h: why a request did not fit. */
#pragma once

#include "cli/report/moment.h"

typedef enum {
    FAILURE_TOO_MUCH_LIVE, /* All the free memory together is less than the request. */
    FAILURE_SPLIT,         /* Enough is free, but in no one piece. */
    FAILURE_OUTSIDE        /* It failed when it was recorded, but the replay has room for it. */
} failure_cause;

typedef struct {
    size_t call;
    uint64_t device_bytes;
    uint64_t others_bytes; /* What the other arenas under the same bound held. */
    uint64_t room_bytes;   /* The most that the device and the options let the arena hold beside them. */
    bool device_is_bound;  /* Otherwise an option is, or the host. */
    failure_cause cause;
    json_t *json; /* The caller's. */
} failure;

/* Call it when the survey has just made the call that failed. */
failure failure_note(const survey *from, size_t arena);

/* Fills in the rest. It starts weir again, so no survey may be open. */
weir_status failure_explain(failure *self, const trace *played, const char *conf, const moment *then);
