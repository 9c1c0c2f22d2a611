#include "lib/arena/watch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/arena/debug_calls.h"
#include "lib/arena/debug_promises.h"
#include "lib/arena/release.h"
#include "lib/trace/label.h"
#include "lib/trace/recorder.h"

atomic_bool weir_watching;

static weir_trace_place place_of(const weir_arena *arena)
{
    return (weir_trace_place){arena->serial, arena->kind, arena->device, arena->name};
}

static weir_kind kind_of(const weir_block *block)
{
    return weir_block_origin(block)->arena->kind;
}

void weir_watch_allocation(const weir_arena *arena, void *ptr, size_t bytes, size_t alignment, const void *stream)
{
    uint32_t label = weir_label_current();
    weir_block *block = ptr && (label || weir_debug.asan || weir_debug.sanitizer) ? weir_block_borrow(ptr) : NULL;
    if (block) {
        block->label = (uint16_t)label;
        if (label)
            weir_label_add(label, arena->kind, bytes, 1);
        weir_debug_show(block);
        weir_block_return(block);
    }
    weir_trace_place place = place_of(arena);
    weir_record_allocation(&place, ptr, bytes, alignment, stream, label);
}

static void note_free(const weir_block *block, weir_trace_record type, const void *stream)
{
    if (block->label)
        weir_label_add(block->label, kind_of(block), -(size_t)block->requested, UINT64_MAX);
    weir_record_block(type, (void *)weir_block_address(block), stream);
}

void weir_watch_claimed(weir_block *block, weir_trace_record type, const void *stream)
{
    note_free(block, type, stream);
    free(weir_debug_unguard(block, stream, type == WEIR_TRACE_FREE_IDLE));
}

static void undo_note(const weir_block *block)
{
    weir_trace_place place = place_of(weir_block_origin(block)->arena);
    if (block->label)
        weir_label_add(block->label, place.kind, block->requested, 1);
    weir_record_allocation(&place, (void *)weir_block_address(block), block->requested, WEIR_ALIGNMENT, NULL,
                           block->label);
}

static weir_status release_unchecked(weir_block *block, void *stream, bool idle)
{
    weir_guard *guard = weir_debug_unguard(block, stream, idle);
    weir_status status = WEIR_OK;
    if (idle)
        weir_block_free_idle(block);
    else
        status = stream ? weir_block_free_on_stream(block, stream) : weir_block_free_streamless(block);
    if (status == WEIR_OK)
        free(guard);
    else
        weir_debug_reguard(block, guard);
    return status;
}

weir_status weir_watch_release(weir_block *block, weir_trace_record type, void *stream, bool idle)
{
    weir_status status = stream ? weir_promises_check(weir_block_origin(block)->arena, stream) : WEIR_OK;
    if (status == WEIR_OK) {
        note_free(block, type, stream);
        status = weir_debug_keep(block, stream, idle) ? WEIR_OK : release_unchecked(block, stream, idle);
        if (status != WEIR_OK)
            undo_note(block);
    }
    if (status != WEIR_OK)
        weir_block_revive(block);
    return status;
}

void weir_block_recount(weir_block *block, size_t bytes)
{
    weir_cache *origin = weir_block_origin(block);
    size_t added = bytes - block->requested;
    weir_lock_acquire(&origin->lane->lock);
    origin->live_bytes += added;
    weir_lock_release(&origin->lane->lock);
    if (block->label)
        weir_label_add(block->label, kind_of(block), added, 0);
    block->requested = bytes & WEIR_REQUESTED_MASK;
}

void weir_watch_trim(const weir_arena *arena, size_t keep)
{
    weir_trace_place place = place_of(arena);
    weir_record_trim(&place, keep);
}

static void record_option(weir_trace_record type, const weir_key *key, size_t value)
{
    weir_record_option(type, weir_key_format(key).text, weir_value_format(key->option->type, value).text);
}

static const weir_setting *find_twin(const weir_settings *settings, const weir_setting *setting)
{
    for (size_t index = 0; index < settings->count; index++) {
        if (settings->entries[index].source == setting->source &&
            weir_key_equals(&settings->entries[index].key, &setting->key))
            return &settings->entries[index];
    }
    return NULL;
}

/* A replay has its own machine and output, and does not keep the program's pace. */
static bool shapes_a_replay(const weir_option *option)
{
    if (option->kinds != 0)
        return option->offset != offsetof(weir_arena_config, release_after);
    return option->offset == offsetof(weir_config, nonblocking) ||
           option->offset == offsetof(weir_config, ranks_per_device);
}

bool weir_watch_is_replayed(const weir_settings *settings, const weir_option *option, weir_scope scope)
{
    const weir_setting *setting = weir_settings_find(settings, option, scope);
    return setting && shapes_a_replay(option) &&
           (setting->source == WEIR_FROM_CREATION ||
            (setting->source == WEIR_FROM_PROGRAM && !weir_is_share(setting->value)));
}

void weir_watch_options(const weir_settings *settings, const weir_arena *arena, const weir_arena_config *base)
{
    weir_key key = {.kind = arena->name[0] ? WEIR_NO_KIND : (int)arena->kind, .device = arena->device};
    weir_scope scope = {(int)arena->kind, arena->device, arena->name, &arena->creation};
    memcpy(key.arena, arena->name, sizeof key.arena);
    for (key.option = weir_options; weir_is_recording() && key.option->name; key.option++) {
        if (!weir_option_applies(key.option, arena->kind) || weir_watch_is_replayed(settings, key.option, scope))
            continue;
        size_t value = weir_option_value(key.option, &arena->config);
        bool inherits = base && weir_option_is_inherited(key.option);
        if (value != (inherits ? weir_option_value(key.option, base) : weir_option_default(key.option)))
            record_option(WEIR_TRACE_OPTION, &key, value);
    }
}

void weir_watch_start(const weir_settings *settings)
{
    for (size_t index = 0; weir_is_recording() && index < settings->count; index++) {
        const weir_setting *setting = &settings->entries[index];
        if (setting->source == WEIR_FROM_PROGRAM && shapes_a_replay(setting->key.option))
            record_option(WEIR_TRACE_PROGRAM_OPTION, &setting->key, setting->value);
    }
}

/* The options at the start are recorded by device, and in a replay those would hide a change to the whole kind. */
static void record_for_each_device(const weir_settings *settings, const weir_setting *changed)
{
    weir_key key = changed->key;
    if (key.arena[0] || key.device != WEIR_NO_DEVICE)
        return;
    for (weir_arena *arena = NULL; (arena = weir_arena_visit_next(arena));) {
        key.device = arena->device;
        if (!arena->name[0] && key.device != WEIR_NO_DEVICE &&
            weir_settings_find(settings, key.option, (weir_scope){(int)arena->kind, key.device, "", NULL}) == changed)
            record_option(WEIR_TRACE_SET, &key, changed->value);
    }
}

void weir_watch_change(const weir_settings *before, const weir_settings *after)
{
    for (size_t index = 0; weir_is_recording() && index < after->count; index++) {
        const weir_setting *setting = &after->entries[index];
        const weir_setting *old = find_twin(before, setting);
        if (!shapes_a_replay(setting->key.option) || (old && old->value == setting->value))
            continue;
        /* Any other can only have changed because the default arenas that it reaches are still to come. */
        bool is_a_call = setting->key.option->live || setting->key.arena[0];
        record_option(is_a_call ? WEIR_TRACE_SET : WEIR_TRACE_PROGRAM_OPTION, &setting->key, setting->value);
        if (is_a_call)
            record_for_each_device(after, setting);
    }
}

void weir_watch_creation(const weir_arena *arena)
{
    char conf[WEIR_RECORD_MAX_CONF] = "";
    weir_trace_place place = place_of(arena);
    for (size_t index = 0, length = 0; weir_is_recording() && index < arena->creation.count && length < sizeof conf;
         index++) {
        const weir_setting *setting = &arena->creation.entries[index];
        const weir_option *option = setting->key.option;
        if (shapes_a_replay(option))
            length += (size_t)snprintf(conf + length, sizeof conf - length, "%s%s=%s", length ? "," : "", option->name,
                                       weir_value_format(option->type, setting->value).text);
    }
    weir_record_creation(&place, conf);
}

void weir_watch_destruction(const weir_arena *arena)
{
    weir_trace_place place = place_of(arena);
    weir_record_destruction(&place);
}
