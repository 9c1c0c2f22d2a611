#include "lib/buffer/counters.h"

#include <string.h>

atomic_uint_fast64_t weir_buffer_counters[WEIR_BUFFER_COUNTERS];

bool weir_buffer_counter_read(const char *name, uint64_t *value)
{
    static const char *const names[WEIR_BUFFER_COUNTERS] = {
        "copies_to_host", "copies_to_device", "bytes_to_host", "bytes_to_device",
        "prefetches",     "spills",           "spilled_bytes", "live",
    };
    for (size_t counter = 0; counter < WEIR_BUFFER_COUNTERS; counter++) {
        if (strcmp(names[counter], name) == 0) {
            *value = atomic_load(&weir_buffer_counters[counter]);
            return true;
        }
    }
    return false;
}
