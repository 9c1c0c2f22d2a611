#include "cli/trace/sites.h"

#include <stdlib.h>
#include <string.h>

#include "bench/support.h"

static uint32_t find_owner(site_table *self, uint32_t stack, uint32_t label)
{
    site_owner owner = {.label = label,
                        .place = stack_text(self->stacks, stack_describe_owner(self->stacks, stack, true).text),
                        .functions = stack_text(self->stacks, stack_describe_owner(self->stacks, stack, false).text)};
    uint64_t key = (uint64_t)label << 32 | owner.place;
    uint64_t found = table_get(&self->by_owner, key);
    if (!found) {
        self->owners = grow_array(self->owners, self->owner_count, sizeof owner);
        self->owners[self->owner_count++] = owner;
        table_set(&self->by_owner, key, found = self->owner_count);
    }
    return (uint32_t)(found - 1);
}

/* The label of a PyTorch block is just one of its frames. */
static bool repeats_a_frame(const stack_store *stacks, uint32_t stack, uint32_t label)
{
    for (; stack && label; stack = stacks->nodes[stack].caller) {
        if (strcmp(stack_describe_frame(stacks, stacks->nodes[stack].frame).text, stacks->texts.texts[label]) == 0)
            return true;
    }
    return false;
}

static uint32_t add_site(site_table *self, uint32_t stack, uint32_t label)
{
    site made = {stack, label, find_owner(self, stack, label)};
    self->sites = grow_array(self->sites, self->site_count, sizeof made);
    self->sites[self->site_count] = made;
    return (uint32_t)self->site_count++;
}

static uint32_t find_site(site_table *self, uint32_t stack, uint32_t label)
{
    uint64_t key = (uint64_t)label << 32 | stack;
    uint64_t found = table_get(&self->by_site, key);
    if (!found) {
        found = 1 + (uint64_t)add_site(self, stack, repeats_a_frame(self->stacks, stack, label) ? 0 : label);
        table_set(&self->by_site, key, found);
    }
    return (uint32_t)(found - 1);
}

site_table site_table_open(stack_store *stacks)
{
    site_table self = {.stacks = stacks};
    find_site(&self, 0, 0);
    return self;
}

void site_table_close(site_table *self)
{
    table_release(&self->by_site);
    table_release(&self->by_owner);
    free(self->sites);
    free(self->owners);
}

uint32_t *sites_of_calls(site_table *self, const trace *calls)
{
    uint32_t *sites = zeroed_array(calls->call_count, sizeof *sites);
    uint32_t *by_slot = zeroed_array(calls->slot_count, sizeof *by_slot);
    uint32_t *labels = zeroed_array(calls->label_count, sizeof *labels);
    for (size_t index = 1; index < calls->label_count; index++)
        labels[index] = stack_text(self->stacks, calls->labels[index]);
    for (size_t index = 0; index < calls->call_count; index++) {
        const trace_call *call = &calls->calls[index];
        if (call->action == TRACE_ALLOCATE || call->action == TRACE_FAILURE)
            sites[index] = find_site(self, trace_stack_of(calls, index), labels[call->label]);
        else if (call->action < TRACE_SYNCHRONIZE)
            sites[index] = by_slot[call->slot];
        if (call->action == TRACE_ALLOCATE)
            by_slot[call->slot] = sites[index];
    }
    free(labels);
    free(by_slot);
    return sites;
}

bool trace_counts_as_gpu(const trace *calls, uint16_t arena)
{
    weir_kind kind = calls->arenas[arena].kind;
    return kind == WEIR_DEVICE || kind == WEIR_MANAGED ||
           (calls->peak_live_bytes[WEIR_DEVICE] == 0 && calls->peak_live_bytes[WEIR_MANAGED] == 0);
}

gpu_peak trace_gpu_peak(const trace *calls)
{
    gpu_peak peak = {0};
    uint64_t live = 0;
    uint64_t by_device[64] = {0};
    uint64_t *sizes = zeroed_array(calls->slot_count, sizeof *sizes);
    for (size_t index = 0; index < calls->call_count; index++) {
        const trace_call *call = &calls->calls[index];
        uint64_t change = (uint64_t)live_change(call, sizes);
        if (change == 0 || !trace_counts_as_gpu(calls, call->arena))
            continue;
        if ((live += change) > peak.bytes) {
            peak.bytes = live;
            peak.calls = index + 1;
        }
        const trace_arena *arena = &calls->arenas[call->arena];
        bool is_on_device = arena->kind == WEIR_DEVICE || arena->kind == WEIR_MANAGED;
        if (is_on_device && (by_device[arena->device] += change) > peak.by_device[arena->device])
            peak.by_device[arena->device] = by_device[arena->device];
    }
    free(sizes);
    return peak;
}

site_figures *sites_add_up(const site_table *self, const trace *calls, const uint32_t *sites, size_t count)
{
    site_figures *sums = zeroed_array(self->site_count, sizeof *sums);
    uint64_t *sizes = zeroed_array(calls->slot_count, sizeof *sizes);
    for (size_t index = 0; index < calls->call_count; index++) {
        const trace_call *call = &calls->calls[index];
        int64_t change = live_change(call, sizes);
        if (change == 0 || !trace_counts_as_gpu(calls, call->arena))
            continue;
        site_figures *sum = &sums[sites[index]];
        sum->allocations += call->action == TRACE_ALLOCATE;
        sum->allocated_bytes += change > 0 ? (uint64_t)change : 0;
        if (index < count) {
            sum->live_bytes += (uint64_t)change;
            sum->live_blocks += call->action == TRACE_RESIZE ? 0 : change > 0 ? 1 : UINT64_MAX;
        }
    }
    free(sizes);
    return sums;
}
