#include "cli/replay/player.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/replay/zeroed.h"
#include "weir/stream.h"

/* Most of the host backend's default device, and the most that its option takes. */
#define CROWDING_BYTES (UINT64_C(60) << 30)
#define LARGEST_DEVICE (UINT64_C(64) << 40)

typedef struct {
    void *block;
    uint32_t stream; /* That of its allocation. */
} slot_state;

struct player {
    const trace *played;
    slot_state *slots;
    weir_arena **arenas;
    void **streams;
    bool shares_streams;
};

/* Calls with no stream, or on the default one, go to the thread's current device. */
static weir_status enter_device(const player *self, int device)
{
    int current;
    if (self->played->device_count == 1 || device < 0)
        return WEIR_OK;
    return weir_device_get(&current) == WEIR_OK && current == device ? WEIR_OK : weir_device_set(device);
}

static weir_status enter_stream(const player *self, uint64_t stream)
{
    return self->streams[stream] || stream == 0 ? WEIR_OK : enter_device(self, self->played->streams[stream].device);
}

static weir_status allocate(const player *self, const trace_call *call, void **block)
{
    const trace_arena *source = &self->played->arenas[call->arena];
    void *stream = self->streams[call->stream];
    bool foreign = call->stream && source->device >= 0 && self->played->streams[call->stream].device != source->device;
    if (source->name[0] || call->alignment_log2 || foreign) {
        weir_arena *arena = self->arenas[call->arena];
        size_t alignment = call->alignment_log2 ? (size_t)1 << call->alignment_log2 : 0;
        return call->stream ? weir_arena_malloc_async(arena, block, call->bytes, alignment, stream)
                            : weir_arena_malloc(arena, block, call->bytes, alignment);
    }
    weir_status status = call->stream ? enter_stream(self, call->stream) : enter_device(self, source->device);
    if (status != WEIR_OK)
        return status;
    return call->stream ? weir_malloc_async(block, call->bytes, source->kind, stream)
                        : weir_malloc(block, call->bytes, source->kind);
}

static weir_status release(const player *self, void *block, uint32_t stream)
{
    return stream ? weir_free_async(block, self->streams[stream]) : weir_free(block);
}

/* Under other options the memory after a block may be taken. A program would then move the block. */
static weir_status resize(const player *self, const trace_call *call, void **block)
{
    void *moved;
    weir_status status = call->stream ? weir_resize_async(*block, call->bytes, self->streams[call->stream])
                                      : weir_resize(*block, call->bytes);
    if (status != WEIR_ERR_NO_MEMORY)
        return status;
    status = allocate(self, call, &moved);
    if (status != WEIR_OK)
        return status;
    status = release(self, *block, call->stream);
    *block = moved;
    return status;
}

static weir_status synchronize(const player *self, const trace_call *call)
{
    if (!call->stream)
        return weir_device_synchronize((int)call->bytes);
    weir_status status = enter_stream(self, call->stream);
    return status == WEIR_OK ? weir_stream_synchronize(self->streams[call->stream]) : status;
}

/* Only an event can name the default streams of two devices at once. */
static weir_status wait_across_devices(int other_device)
{
    weir_event *event;
    weir_status status = weir_event_create(other_device, &event);
    if (status != WEIR_OK)
        return status;
    status = weir_event_record(event, NULL);
    if (status == WEIR_OK)
        status = weir_stream_wait_event(NULL, event);
    weir_event_destroy(event);
    return status;
}

static weir_status wait_for_other(const player *self, const trace_call *call)
{
    void *stream = self->streams[call->stream];
    void *other = self->streams[call->bytes];
    weir_status status = enter_stream(self, stream ? call->bytes : call->stream);
    if (status != WEIR_OK)
        return status;
    if (!stream && !other && call->bytes != call->stream)
        return wait_across_devices(self->played->streams[call->bytes].device);
    return weir_stream_wait(stream, other);
}

static weir_status free_slot(player *self, const trace_call *call)
{
    void *block = self->slots[call->slot].block;
    self->slots[call->slot].block = NULL;
    return call->action == TRACE_FREE_IDLE ? weir_free_idle(block) : release(self, block, call->stream);
}

weir_status player_make(player *self, const trace_call *call)
{
    switch ((trace_action)call->action) {
    case TRACE_ALLOCATE:
        self->slots[call->slot].stream = call->stream;
        return allocate(self, call, &self->slots[call->slot].block);
    case TRACE_FREE:
    case TRACE_FREE_IDLE:
        return free_slot(self, call);
    case TRACE_RESIZE:
        return self->slots[call->slot].block ? resize(self, call, &self->slots[call->slot].block) : WEIR_OK;
    case TRACE_USE:
        return weir_record_use(self->slots[call->slot].block, self->streams[call->stream]);
    case TRACE_SYNCHRONIZE:
        return synchronize(self, call);
    case TRACE_WAIT:
        return wait_for_other(self, call);
    case TRACE_TRIM:
        return weir_arena_trim(self->arenas[call->arena], call->bytes, NULL);
    case TRACE_FAILURE:
        break;
    }
    return WEIR_OK;
}

weir_status player_step(player *self, size_t index)
{
    return player_make(self, &self->played->calls[index]);
}

void *player_block(const player *self, uint32_t slot)
{
    return self->slots[slot].block;
}

weir_arena *player_arena(const player *self, size_t arena)
{
    return self->arenas[arena];
}

bool player_shares_streams(const player *self)
{
    return self->shares_streams;
}

weir_status player_rewind(player *self)
{
    weir_status status = WEIR_OK;
    for (slot_state *slot = self->slots; status == WEIR_OK && slot < self->slots + self->played->slot_count; slot++) {
        status = release(self, slot->block, slot->stream);
        slot->block = NULL;
    }
    return status;
}

static weir_status make_streams_of(player *self, int device)
{
    void *made[PLAYER_MOST_STREAMS];
    size_t count = 0;
    for (size_t index = 1; index < self->played->stream_count; index++) {
        const trace_stream *stream = &self->played->streams[index];
        if (stream->device != device || stream->is_default)
            continue;
        weir_status status =
            count < PLAYER_MOST_STREAMS ? weir_stream_create(WEIR_STREAM_NONBLOCKING, device, &made[count]) : WEIR_OK;
        if (status != WEIR_OK)
            return status;
        self->streams[index] = made[count++ % PLAYER_MOST_STREAMS];
    }
    self->shares_streams |= count > PLAYER_MOST_STREAMS;
    return WEIR_OK;
}

static weir_status make_arena(const trace_arena *source, size_t index, weir_arena **arena)
{
    char stand_in[32];
    if (!source->name[0])
        return weir_arena_default(source->kind, source->device, arena);
    weir_status status = weir_arena_create(source->name, source->kind, source->device, NULL, 0, NULL, arena);
    if (status == WEIR_OK || status == WEIR_ERR_CONFIG)
        return status;
    /* A program can destroy an arena and give its name to one of another kind, but here all live at once. */
    snprintf(stand_in, sizeof stand_in, "renamed-%zu", index);
    return weir_arena_create(stand_in, source->kind, source->device, NULL, 0, NULL, arena);
}

static weir_status furnish(player *self)
{
    const trace *played = self->played;
    weir_device_attributes last = {.struct_size = sizeof last};
    weir_status status = weir_device_info(played->device_count - 1, &last);
    if (status == WEIR_OK)
        status = weir_device_set(0);
    for (int device = 0; status == WEIR_OK && device < played->device_count; device++)
        status = make_streams_of(self, device);
    for (size_t index = 0; status == WEIR_OK && index < played->arena_count; index++)
        status = make_arena(&played->arenas[index], index, &self->arenas[index]);
    return status;
}

/* 0 leaves the size to the options. */
static uint64_t capacity_for(const trace *played)
{
    uint64_t capacity = 0;
    for (int device = 0; device < played->device_count; device++)
        capacity = played->device_bytes[device] > capacity ? played->device_bytes[device] : capacity;
    uint64_t live = played->peak_live_bytes[WEIR_DEVICE];
    if (capacity > 0 || live < CROWDING_BYTES)
        return capacity;
    return live < LARGEST_DEVICE / 4 ? 4 * live : LARGEST_DEVICE;
}

static weir_status start_weir(const trace *played, const char *conf)
{
    char machine[96];
    uint64_t capacity = capacity_for(played);
    int length = snprintf(machine, sizeof machine, "emulate.devices=%d", played->device_count);
    if (capacity > 0)
        snprintf(machine + length, sizeof machine - (size_t)length, ",emulate.capacity=%" PRIu64, capacity);

    size_t bytes = sizeof machine + 1 + (conf ? strlen(conf) : 0);
    char *settings = resize_array(NULL, bytes, 1);
    snprintf(settings, bytes, "%s,%s", machine, conf ? conf : "");
    weir_status status = weir_init(settings);
    free(settings);
    return status;
}

weir_status player_open(const trace *played, const char *conf, player **opened)
{
    *opened = NULL;
    weir_status status = start_weir(played, conf);
    if (status != WEIR_OK)
        return status;
    player *self = resize_array(NULL, 1, sizeof *self);
    *self = (player){.played = played,
                     .slots = zeroed_array(played->slot_count, sizeof(slot_state)),
                     .arenas = zeroed_array(played->arena_count, sizeof(weir_arena *)),
                     .streams = zeroed_array(played->stream_count, sizeof(void *))};
    status = furnish(self);
    if (status == WEIR_OK)
        *opened = self;
    else
        player_close(self);
    return status;
}

void player_close(player *self)
{
    weir_shutdown();
    free(self->streams);
    free(self->arenas);
    free(self->slots);
    free(self);
}
