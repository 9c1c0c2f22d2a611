/* recorder.h: writes calls as the records of include/weir/trace.h. While no trace is open, each function does nothing.
 *
 * For their order to be true, a free is recorded before its block can be reused, and an allocation once it has its
 * block. */
#pragma once

#include "lib/trace/track.h"

/* As weir_tracks_start. */
weir_status weir_recorder_start(const weir_config *config);

/* Which arena a call is on. `serial` is never the same for two different ones, and is not 0. */
typedef struct {
    uint64_t serial;
    weir_kind kind;
    int device;
    const char *name;
} weir_trace_place;

/* `ptr` is NULL if the request did not fit. `stream` is NULL for a call that takes none, here and below. */
void weir_record_allocation(const weir_trace_place *place, const void *ptr, size_t bytes, size_t alignment,
                            const void *stream, uint32_t label, uint32_t stack);
void weir_record_relabelling(const void *ptr, uint32_t label);

/* `type` is a free of either kind, or a use. */
void weir_record_block(weir_trace_record type, const void *ptr, const void *stream);

void weir_record_resize(const void *ptr, size_t bytes, const void *stream);
void weir_record_synchronization(int device, const void *stream);
void weir_record_wait(int device, const void *stream, int other_device, const void *other);
void weir_record_trim(const weir_trace_place *place, size_t keep);
void weir_record_destruction(const weir_trace_place *place);
void weir_record_forgetting(int device);

/* With its end. */
#define WEIR_RECORD_MAX_CONF 768
void weir_record_creation(const weir_trace_place *place, const char *conf);

/* `type` is one of the three records that hold a name and a value. */
void weir_record_option(weir_trace_record type, const char *name, const char *value);

/* `bus` is empty if the backend does not know it. */
void weir_record_device(int device, size_t total_bytes, const char *bus);
