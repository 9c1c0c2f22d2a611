#include "lib/supply/watchers.h"

#include <stdlib.h>

#include "lib/base/metadata.h"
#include "lib/base/status.h"
#include "lib/supply/callback.h"

typedef struct weir_watcher {
    weir_segment_added *added;
    weir_segment_removed *removed;
    void *context;
    struct weir_watcher *next;
} weir_watcher;

typedef struct weir_token {
    const weir_watcher *watcher;
    void *value;
    struct weir_token *next;
} weir_token;

typedef struct {
    weir_token *token;
    const weir_allocation *memory;
    int result;
} notice;

static void run_added(void *argument)
{
    notice *self = argument;
    const weir_watcher *watcher = self->token->watcher;
    self->result = watcher->added(self->memory->base, self->memory->bytes, &self->token->value, watcher->context);
}

static void run_removed(void *argument)
{
    notice *self = argument;
    const weir_watcher *watcher = self->token->watcher;
    watcher->removed(self->memory->base, self->memory->bytes, self->token->value, watcher->context);
}

/* Puts the watcher's token at the head of the list. */
static weir_status announce(const weir_watcher *watcher, const weir_allocation *memory, weir_token **tokens)
{
    notice self = {weir_metadata_allocate(sizeof *self.token), memory, 0};
    if (!self.token)
        return weir_fail_metadata();
    *self.token = (weir_token){watcher, NULL, *tokens};
    weir_status status = weir_call_back(memory->device, run_added, &self);
    if (self.result != 0)
        status = weir_fail(WEIR_ERR_BACKEND, "the arena's watcher returned %d for the segment of %s at %p", self.result,
                           weir_describe_size(memory->bytes).text, memory->base);
    if (status == WEIR_OK)
        *tokens = self.token;
    else
        free(self.token);
    return status;
}

void weir_tokens_withdraw(weir_token *tokens, const weir_allocation *memory)
{
    for (weir_token *next; tokens; tokens = next) {
        next = tokens->next;
        weir_call_back_anyway(memory->device, run_removed, &(notice){tokens, memory, 0});
        free(tokens);
    }
}

weir_status weir_watchers_announce(const weir_watchers *watchers, const weir_allocation *memory, weir_token **tokens)
{
    weir_status status = WEIR_OK;
    *tokens = NULL;
    for (const weir_watcher *watcher = watchers->first; watcher && status == WEIR_OK; watcher = watcher->next)
        status = announce(watcher, memory, tokens);
    if (status != WEIR_OK)
        weir_tokens_withdraw(*tokens, memory);
    return status;
}

weir_token *weir_watchers_swap_tokens(weir_watchers *watchers, weir_segment *segment, weir_token *tokens)
{
    weir_lock_acquire(&watchers->lock);
    weir_token *old = segment->tokens;
    segment->tokens = tokens;
    weir_lock_release(&watchers->lock);
    return old;
}

bool weir_watchers_find_token(weir_watchers *watchers, const weir_segment *segment, const void *context, void **token)
{
    weir_lock_acquire(&watchers->lock);
    const weir_token *found = segment->tokens;
    while (found && found->watcher->context != context)
        found = found->next;
    if (found)
        *token = found->value;
    weir_lock_release(&watchers->lock);
    return found != NULL;
}

static void withdraw_from(weir_watchers *watchers, weir_segment *segment, const weir_watcher *watcher)
{
    weir_token **link = &segment->tokens;
    while (*link && (*link)->watcher != watcher)
        link = &(*link)->next;
    weir_token *token = *link;
    if (!token)
        return;
    weir_lock_acquire(&watchers->lock);
    *link = token->next;
    weir_lock_release(&watchers->lock);
    token->next = NULL;
    weir_allocation memory = weir_segment_memory(segment);
    weir_tokens_withdraw(token, &memory);
}

static void dismiss(weir_watchers *watchers, weir_segment_list *segments, weir_watcher **link)
{
    weir_watcher *watcher = *link;
    weir_segment *segment;
    LIST_FOREACH(segment, segments, link)
    withdraw_from(watchers, segment, watcher);
    *link = watcher->next;
    free(watcher);
}

/* The end of the list if there is none. */
static weir_watcher **link_to(weir_watchers *watchers, const void *context)
{
    weir_watcher **link = &watchers->first;
    while (*link && (*link)->context != context)
        link = &(*link)->next;
    return link;
}

static weir_status add_locked(weir_watchers *watchers, weir_segment_list *segments, weir_watcher wanted)
{
    weir_watcher **link = link_to(watchers, wanted.context);
    if (*link)
        return weir_fail(WEIR_ERR_INVALID, "the arena has a watcher with this context already");
    if (!(*link = weir_metadata_allocate(sizeof wanted)))
        return weir_fail_metadata();
    **link = wanted;
    for (weir_segment *segment = LIST_FIRST(segments); segment; segment = LIST_NEXT(segment, link)) {
        weir_allocation memory = weir_segment_memory(segment);
        weir_token *tokens = segment->tokens;
        weir_status status = announce(*link, &memory, &tokens);
        if (status != WEIR_OK) {
            dismiss(watchers, segments, link);
            return status;
        }
        weir_watchers_swap_tokens(watchers, segment, tokens);
    }
    return WEIR_OK;
}

weir_status weir_watchers_add(weir_watchers *watchers, weir_segment_list *segments, weir_segment_added *added,
                              weir_segment_removed *removed, void *context)
{
    pthread_mutex_lock(&watchers->mutex);
    weir_status status = add_locked(watchers, segments, (weir_watcher){added, removed, context, NULL});
    pthread_mutex_unlock(&watchers->mutex);
    return status;
}

weir_status weir_watchers_remove(weir_watchers *watchers, weir_segment_list *segments, const void *context)
{
    pthread_mutex_lock(&watchers->mutex);
    weir_watcher **link = link_to(watchers, context);
    bool known = *link != NULL;
    if (known)
        dismiss(watchers, segments, link);
    pthread_mutex_unlock(&watchers->mutex);
    return known ? WEIR_OK : weir_fail(WEIR_ERR_INVALID, "the arena has no watcher with this context");
}

void weir_watchers_close(weir_watchers *watchers)
{
    while (watchers->first)
        dismiss(watchers, &(weir_segment_list){0}, &watchers->first);
}
