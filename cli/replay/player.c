#include "cli/replay/player.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/command.h"
#include "cli/replay/figures.h"
#include "weir/stream.h"

/* Most of the host backend's default device. */
#define CROWDING_BYTES (UINT64_C(60) << 30)

typedef struct {
    void *block;
    uint32_t stream; /* That of its allocation. */
} slot_state;

struct player {
    const trace *played;
    slot_state *slots;
    weir_arena **arenas;
    figures *earlier; /* By arena: those of the arenas that stood for it before. */
    void **streams;
    char *conf;
    bool changed_options;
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

/* A replay captures nothing. */
static weir_status make_stream(int device, void **stream)
{
    weir_status status = weir_stream_create(WEIR_STREAM_NONBLOCKING, device, stream);
    return status == WEIR_OK ? weir_stream_register(*stream) : status;
}

static weir_status make_streams_of(player *self, int device)
{
    void *made[PLAYER_MOST_STREAMS];
    size_t count = 0;
    for (size_t index = 1; index < self->played->stream_count; index++) {
        const trace_stream *stream = &self->played->streams[index];
        if (stream->device != device || stream->is_default)
            continue;
        weir_status status = count < PLAYER_MOST_STREAMS ? make_stream(device, &made[count]) : WEIR_OK;
        if (status != WEIR_OK)
            return status;
        self->streams[index] = made[count++ % PLAYER_MOST_STREAMS];
    }
    self->shares_streams |= count > PLAYER_MOST_STREAMS;
    return WEIR_OK;
}

/* It holds the place of a named arena that does not exist now, or whose name is invalid or taken. */
static weir_status make_stand_in(player *self, size_t index, const char *conf)
{
    char name[32];
    const trace_arena *source = &self->played->arenas[index];
    snprintf(name, sizeof name, "renamed-%zu", index);
    return weir_arena_create(name, source->kind, source->device, conf, 0, NULL, &self->arenas[index]);
}

static weir_status make_arena(player *self, size_t index, const char *conf)
{
    const trace_arena *source = &self->played->arenas[index];
    weir_arena **arena = &self->arenas[index];
    if (!source->name[0])
        return weir_arena_default(source->kind, source->device, arena);
    weir_status status = weir_arena_create(source->name, source->kind, source->device, conf, 0, NULL, arena);
    return status == WEIR_OK || status == WEIR_ERR_CONFIG ? status : make_stand_in(self, index, conf);
}

static weir_status make_unused_arena(player *self, size_t index)
{
    return self->played->arenas[index].is_created ? make_stand_in(self, index, NULL) : make_arena(self, index, NULL);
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
        status = make_unused_arena(self, index);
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
    return live < PLAYER_LARGEST_DEVICE / 4 ? 4 * live : PLAYER_LARGEST_DEVICE;
}

static weir_status start_weir(const trace *played, const char *program_options, const char *conf)
{
    char machine[96];
    uint64_t capacity = capacity_for(played);
    int length = snprintf(machine, sizeof machine, "emulate.devices=%d", played->device_count);
    if (capacity > 0)
        snprintf(machine + length, sizeof machine - (size_t)length, ",emulate.capacity=%" PRIu64, capacity);

    char *options = command_join(program_options, ",", conf);
    char *settings = command_join(machine, ",", options);
    free(options);
    weir_status status = weir_init(settings);
    free(settings);
    return status;
}

static void retire(player *self, size_t index)
{
    self->earlier[index] = player_figures(self, index);
    self->arenas[index] = NULL;
}

static weir_status restart(player *self, const char *program_options)
{
    for (size_t index = 0; index < self->played->arena_count; index++)
        retire(self, index);
    figures_carry_kinds();
    weir_shutdown();
    weir_status status = start_weir(self->played, program_options, self->conf);
    return status == WEIR_OK ? furnish(self) : status;
}

static weir_status destroy(player *self, size_t index)
{
    weir_arena *arena = self->arenas[index];
    retire(self, index);
    return weir_arena_destroy(arena);
}

static weir_status create(player *self, size_t index, const char *conf)
{
    weir_status status = destroy(self, index);
    return status == WEIR_OK ? make_arena(self, index, conf) : status;
}

static weir_status set_option(const char *setting)
{
    char name[160];
    size_t length = strcspn(setting, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, setting);
    weir_status status = weir_option_set(name, setting + length + 1);
    const char *dot = strrchr(name, '.');
    return status == WEIR_ERR_STATE && dot && strcmp(dot, ".limit") == 0 ? WEIR_ERR_NO_MEMORY : status;
}

/* A driver that cannot show a reset would lose whatever was still held. */
static weir_status forget(player *self, int device)
{
    weir_status status = WEIR_OK;
    for (size_t index = 0; status == WEIR_OK && index < self->played->arena_count; index++) {
        if (self->played->arenas[index].device == device)
            status = weir_arena_trim(self->arenas[index], 0, NULL);
    }
    if (status == WEIR_OK)
        status = weir_device_forget(device);
    return status == WEIR_OK ? make_streams_of(self, device) : status;
}

static weir_status make_lone_call(player *self, const trace_call *call)
{
    if (call->action == TRACE_FORGET)
        return forget(self, (int)call->bytes);
    if (call->action == TRACE_DESTROY) {
        weir_status status = destroy(self, call->arena);
        return status == WEIR_OK ? make_unused_arena(self, call->arena) : status;
    }
    const char *options = self->played->labels[call->label];
    if (call->action == TRACE_CREATE)
        return create(self, call->arena, options);
    self->changed_options = true;
    return call->action == TRACE_SET ? set_option(options) : restart(self, options);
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
    case TRACE_RESTART:
    case TRACE_CREATE:
    case TRACE_DESTROY:
    case TRACE_SET:
    case TRACE_FORGET:
        return make_lone_call(self, call);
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

figures player_figures(const player *self, size_t arena)
{
    return figures_join(self->earlier[arena],
                        self->arenas[arena] ? figures_of_arena(self->arenas[arena]) : (figures){0});
}

uint64_t player_driver_allocations(const player *self, size_t arena)
{
    uint64_t count = 0;
    weir_arena_stat(self->arenas[arena], "driver_allocations", &count);
    return self->earlier[arena].driver_allocations + count;
}

static bool option_is(const trace_arena *arena, const char *option, const char *wanted)
{
    char name[128];
    char value[16];
    snprintf(name, sizeof name, "%s.%s", trace_arena_section(arena, true).text, option);
    return weir_option_get(name, value, sizeof value) == WEIR_OK && strcmp(value, wanted) == 0;
}

bool player_maps_pages(const player *self, size_t arena)
{
    /* A stand-in has another name than the trace gives. */
    trace_arena known = self->played->arenas[arena];
    weir_arena_attributes actual = {.struct_size = sizeof actual};
    if (known.kind != WEIR_DEVICE || weir_arena_info(self->arenas[arena], &actual) != WEIR_OK)
        return false;
    if (known.name[0])
        snprintf(known.name, sizeof known.name, "%s", actual.name);
    return option_is(&known, "growth", "vmm") && option_is(&known, "pooling", "on");
}

char *player_timeless_options(const char *conf)
{
    char *settings = command_join(NULL, "", NULL);
    char *lazy = command_join(conf, ",", "init=lazy");
    const char *name;
    weir_status status = weir_init(lazy);
    for (size_t index = 0; status == WEIR_OK && (name = weir_option_name(index)); index++) {
        char text[160];
        if (!strstr(name, ".release_after") || weir_option_get(name, text, sizeof text) != WEIR_OK ||
            strcmp(text, "never") == 0)
            continue;
        snprintf(text, sizeof text, "%s=never", name);
        char *longer = command_join(settings, ",", text);
        free(settings);
        settings = longer;
    }
    weir_shutdown();
    free(lazy);
    return settings;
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
    if (status == WEIR_OK && self->changed_options)
        status = restart(self, self->played->program_options);
    self->changed_options = false;
    return status;
}

weir_status player_open(const trace *played, const char *conf, player **opened)
{
    *opened = NULL;
    weir_status status = start_weir(played, played->program_options, conf);
    if (status != WEIR_OK)
        return status;
    player *self = resize_array(NULL, 1, sizeof *self);
    *self = (player){.played = played,
                     .slots = zeroed_array(played->slot_count, sizeof(slot_state)),
                     .arenas = zeroed_array(played->arena_count, sizeof(weir_arena *)),
                     .earlier = zeroed_array(played->arena_count, sizeof(figures)),
                     .conf = command_join(conf, "", NULL),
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
    figures_clear_kinds();
    free(self->conf);
    free(self->earlier);
    free(self->streams);
    free(self->arenas);
    free(self->slots);
    free(self);
}
