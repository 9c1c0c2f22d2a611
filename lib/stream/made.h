/* made.h: the streams and events that weir made for the program, so that it can check a handle and release them all. */
#pragma once

#include "lib/stream/registry.h"

struct weir_event {
    void *handle; /* NULL once its device has been forgotten. */
    int device;
    _Atomic(void *) stream; /* Of an event's latest record, or NULL. A trace has that in place of the event. */
    struct weir_event *next;
    struct weir_event **link; /* What points to this record. */
};

weir_status weir_made_stream_create(int device, bool blocking, void **stream);

bool weir_made_stream_exists(const void *stream);

/* Whether weir_made_stream_destroy would accept it. */
weir_status weir_made_stream_check(const void *stream);
weir_status weir_made_stream_destroy(void *stream);

weir_status weir_made_event_create(int device, weir_event **event);
void weir_made_event_destroy(weir_event *event);

/* Makes later work on `follower` wait for the work queued on `leader`. Each comes with its device. */
weir_status weir_streams_order(void *follower, int follower_device, void *leader, int leader_device);

/* Drops the handles of a device, after its lanes. Events keep their records, for the program to destroy. */
void weir_made_forget(int device, bool intact);

/* Releases everything, before the backend closes. */
void weir_made_close(void);
