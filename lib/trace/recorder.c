#include "lib/trace/recorder.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "lib/config/launcher.h"
#include "lib/trace/label.h"
#include "lib/trace/stack.h"

/* The file's serial, and then how many labels it has the names of. Two threads may both write a name. */
static _Atomic uint64_t labels_named;

WEIR_INLINE unsigned char *put_device(unsigned char *at, int device)
{
    return weir_put_number(at, (unsigned)(device + 1));
}

WEIR_INLINE unsigned char *begin_on_block(weir_track *track, weir_trace_record type, const void *ptr)
{
    uint64_t step = (uintptr_t)ptr - track->told.address;
    track->told.address = (uintptr_t)ptr;
    return weir_put_number(weir_track_begin(track, type), step << 1 ^ -(step >> 63));
}

WEIR_INLINE void end_call(weir_track *track, unsigned char *end)
{
    track->cursor = end;
    weir_track_leave(track, false);
}

WEIR_INLINE weir_track *begin_call(const void *stream)
{
    weir_track *track = weir_track_take();
    if (track)
        weir_track_tell(track, WEIR_TRACE_STREAM, &track->told.stream, (uintptr_t)stream);
    return track;
}

WEIR_INLINE weir_track *begin_call_in(const weir_trace_place *place, const void *stream)
{
    weir_track *track = begin_call(stream);
    if (track && WEIR_UNLIKELY(track->told.place != place->serial)) {
        track->told.place = place->serial;
        unsigned char *at = weir_put_number(weir_track_begin(track, WEIR_TRACE_ARENA), place->kind);
        track->cursor = weir_put_text(put_device(at, place->device), place->name);
    }
    return track;
}

/* It comes before the call reads the clock, so the name is the earlier in whichever track it lies. */
static WEIR_NOINLINE void name_labels_up_to(uint32_t label)
{
    for (weir_track *track; (track = weir_track_take());) {
        uint64_t next = weir_max(atomic_load(&labels_named), weir_trace_serial << 32) + 1;
        if ((uint32_t)next > label) {
            weir_track_leave(track, false);
            return;
        }
        unsigned char *at = weir_put_number(weir_track_begin(track, WEIR_TRACE_LABEL_NAME), (uint32_t)next);
        end_call(track, weir_put_text(at, weir_label_text((uint32_t)next)));
        atomic_store(&labels_named, next);
    }
}

WEIR_INLINE void name_label(uint32_t label)
{
    if (label && weir_is_recording() && WEIR_UNLIKELY(atomic_load(&labels_named) < (weir_trace_serial << 32 | label)))
        name_labels_up_to(label);
}

/* As with labels, it counts as told only once it is published. */
static WEIR_NOINLINE void define_stack(uint32_t id)
{
    weir_stack *stack = weir_stack_at(id);
    weir_track *track;
    uint64_t serial = weir_trace_serial;
    for (size_t index = 0; index < stack->depth; index++) {
        weir_module *module = weir_module_of(stack->frames[index]);
        if (module && atomic_load(&module->told) != serial && (track = weir_track_take())) {
            end_call(track, weir_put_module(track->cursor, stack->frames[index]));
            atomic_store(&module->told, serial);
        }
    }
    if ((track = weir_track_take())) {
        end_call(track, weir_put_stack(track->cursor, id));
        atomic_store(&stack->told, serial);
    }
}

void weir_record_relabelling(const void *ptr, uint32_t label)
{
    name_label(label);
    weir_track *track = weir_track_take();
    if (!track)
        return;
    weir_track_tell(track, WEIR_TRACE_LABEL, &track->told.label, label);
    end_call(track, begin_on_block(track, WEIR_TRACE_RELABEL, ptr));
}

void weir_record_allocation(const weir_trace_place *place, const void *ptr, size_t bytes, size_t alignment,
                            const void *stream, uint32_t label, uint32_t stack)
{
    name_label(label);
    if (stack && weir_is_recording() && atomic_load(&weir_stack_at(stack)->told) != weir_trace_serial)
        define_stack(stack);
    weir_track *track = begin_call_in(place, stream);
    if (!track)
        return;
    weir_track_tell(track, WEIR_TRACE_LABEL, &track->told.label, label);
    weir_track_tell(track, WEIR_TRACE_STACK, &track->told.stack, stack);
    unsigned char *at =
        ptr ? begin_on_block(track, WEIR_TRACE_ALLOCATE, ptr) : weir_track_begin(track, WEIR_TRACE_FAILURE);
    at = weir_put_number(at, bytes);
    *at = (unsigned char)weir_log2(alignment);
    track->cursor = at + 1;
    weir_track_leave(track, !ptr);
}

void weir_record_block(weir_trace_record type, const void *ptr, const void *stream)
{
    weir_track *track = begin_call(stream);
    if (track)
        end_call(track, begin_on_block(track, type, ptr));
}

void weir_record_resize(const void *ptr, size_t bytes, const void *stream)
{
    weir_track *track = begin_call(stream);
    if (track)
        end_call(track, weir_put_number(begin_on_block(track, WEIR_TRACE_RESIZE, ptr), bytes));
}

void weir_record_synchronization(int device, const void *stream)
{
    weir_track *track = begin_call(stream);
    if (track)
        end_call(track, put_device(weir_track_begin(track, WEIR_TRACE_SYNCHRONIZE), device));
}

void weir_record_wait(int device, const void *stream, int other_device, const void *other)
{
    weir_track *track = begin_call(stream);
    if (!track)
        return;
    unsigned char *at = put_device(weir_track_begin(track, WEIR_TRACE_WAIT), device);
    end_call(track, put_device(weir_put_number(at, (uintptr_t)other), other_device));
}

void weir_record_trim(const weir_trace_place *place, size_t keep)
{
    weir_track *track = begin_call_in(place, NULL);
    if (track)
        end_call(track, weir_put_number(weir_track_begin(track, WEIR_TRACE_TRIM), keep));
}

void weir_record_creation(const weir_trace_place *place, const char *conf)
{
    weir_track *track = begin_call_in(place, NULL);
    if (track)
        end_call(track, weir_put_text(weir_track_begin(track, WEIR_TRACE_CREATE), conf));
}

void weir_record_destruction(const weir_trace_place *place)
{
    weir_track *track = begin_call_in(place, NULL);
    if (track)
        end_call(track, weir_track_begin(track, WEIR_TRACE_DESTROY));
}

void weir_record_forgetting(int device)
{
    weir_track *track = begin_call(NULL);
    if (track)
        end_call(track, put_device(weir_track_begin(track, WEIR_TRACE_FORGET), device));
}

void weir_record_option(weir_trace_record type, const char *name, const char *value)
{
    weir_track *track = begin_call(NULL);
    if (track)
        end_call(track, weir_put_text(weir_put_text(weir_track_begin(track, type), name), value));
}

void weir_record_device(int device, size_t total_bytes, const char *bus)
{
    weir_track *track = weir_track_take();
    if (!track)
        return;
    track->cursor = weir_put_number(put_device(weir_track_begin(track, WEIR_TRACE_DEVICE), device), total_bytes);
    if (*bus)
        track->cursor = weir_put_text(put_device(weir_track_begin(track, WEIR_TRACE_DEVICE_BUS), device), bus);
    weir_track_leave(track, false);
}

static unsigned char *put_process(weir_track *track)
{
    struct utsname host = {0};
    uname(&host);
    unsigned char *at = weir_track_begin(track, WEIR_TRACE_PROCESS);
    return weir_put_text(weir_put_number(at, (unsigned)weir_launcher_placement(environ).rank + 1), host.nodename);
}

weir_status weir_recorder_start(const weir_config *config)
{
    bool resumed;
    weir_status status = weir_tracks_start(config, &resumed);
    weir_track *track = weir_track_take();
    if (track)
        end_call(track, resumed ? weir_track_begin(track, WEIR_TRACE_RESTART) : put_process(track));
    return status;
}
