#include "lib/arena/graph.h"

#include <stdlib.h>

#include "lib/arena/pending.h"
#include "lib/base/status.h"
#include "lib/base/tree.h"

/* Records are reused, and never freed while weir runs, since old uses still name their lanes. */
typedef struct group {
    uint64_t number; /* First, as a tree's key. */
    weir_block *parked;
    weir_strand *strands;
    const struct weir_graph *newest; /* Only its capture may use the strands. */
    LIST_HEAD(, weir_graph) graphs;
    LIST_ENTRY(group) link;
    weir_lane lane;
} group;

typedef struct weir_graph {
    uint64_t serial; /* What the driver calls back with. */
    uint64_t capture_id;
    unsigned references; /* One until it is gone, and one for each call in its capture. */
    group *group;
    weir_ancestry *ancestry;
    weir_block *parked; /* Those that its capture allocated. */
    LIST_ENTRY(weir_graph) link;
} graph;

static weir_lock lock = {.rank = WEIR_RANK_GRAPHS};
static LIST_HEAD(, group) groups, unused_groups;
static uint64_t last_serial;
/* Trees of pointers to keys. */
static void *groups_by_number;
static void *graphs_by_serial;
static void *graphs_by_capture;

static int compare_keys(const void *a, const void *b)
{
    return weir_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void *find(void *const *tree, uint64_t key, size_t offset)
{
    char *found = weir_tree_find(tree, &key, compare_keys);
    return found ? found - offset : NULL;
}

static void forget_key(void **tree, const uint64_t *key)
{
    if (weir_tree_find(tree, key, compare_keys) == key)
        tdelete(key, tree, compare_keys);
}

/* A block whose own graph is gone may still be a temporary of the group's others. So it can serve only the newest of
 * them, once the work outside the graphs is done with it. */
static bool pass_on(group *own, weir_block *block)
{
    weir_uses_prune(block);
    weir_use *use = block->uses;
    if (!use->next) {
        free(use->point);
        *use = (weir_use){.moment = use->moment};
        return weir_point_join(&use->point, NULL) && weir_strands_put(&own->strands, block);
    }
    atomic_size_t *captured = &weir_block_home(block)->arena->captured_bytes;
    size_t size = block->size;
    weir_block_queue(block, (use->moment.lane == &own->lane ? use->next : use)->moment);
    atomic_fetch_sub(captured, size);
    return true;
}

/* No other graph has a use of a block whose use names its capture. */
static void park(weir_block *block, const weir_use *use)
{
    group *own = (group *)((char *)use->moment.lane - offsetof(group, lane));
    graph *user = find(&graphs_by_serial, use->capture, offsetof(graph, serial));
    bool is_orphan = use->capture && weir_driver.capture_watch && weir_graphs_reuse(weir_block_home(block)->arena);
    if (user || !is_orphan || !pass_on(own, block))
        weir_block_push(user ? &user->parked : &own->parked, block);
}

/* The block counts as captured until it is on its way home, which keeps the arena from being destroyed. */
static void park_or_send_home(weir_block *block, weir_moment after)
{
    const weir_use *use = block->uses;
    while (use && (use->moment.lane->type != WEIR_LANE_GRAPH || weir_moment_passed(use->moment)))
        use = use->next;
    if (use) {
        park(block, use);
        return;
    }
    atomic_size_t *captured = &weir_block_home(block)->arena->captured_bytes;
    size_t size = block->size;
    weir_block_set_flags(block, WEIR_BLOCK_CAPTURED, false);
    weir_block_send_home(block, after);
    atomic_fetch_sub(captured, size);
}

/* A program's word that a graph is gone does not cover its last launch. */
static void retire(group *self)
{
    weir_moment after = WEIR_NO_MOMENT;
    if (!weir_driver.capture_watch)
        after = (weir_moment){weir_all_devices_lane(), atomic_load(&weir_all_devices_lane()->epoch)};
    weir_lane_complete(&self->lane, self->lane.epoch++);
    for (weir_block *idle = weir_strands_close(&self->strands, NULL); idle;)
        park_or_send_home(weir_block_pop(&idle), after);
    while (self->parked)
        park_or_send_home(weir_block_pop(&self->parked), after);
    forget_key(&groups_by_number, &self->number);
    LIST_REMOVE(self, link);
    LIST_INSERT_HEAD(&unused_groups, self, link);
}

static void destroy(graph *self)
{
    LIST_REMOVE(self, link);
    if (self->ancestry)
        weir_ancestry_destroy(self->ancestry);
    free(self);
}

static void drop_reference(graph *self)
{
    group *own = self->group;
    if (--self->references > 0)
        return;
    own->newest = own->newest == self ? NULL : own->newest;
    weir_block *parked = self->parked;
    destroy(self);
    bool is_last = LIST_EMPTY(&own->graphs);
    for (weir_block *block; (block = weir_block_pop(&parked));) {
        if (is_last)
            weir_block_push(&own->parked, block);
        else
            park_or_send_home(block, WEIR_NO_MOMENT);
    }
    if (is_last)
        retire(own);
}

static void end_graph(graph *self)
{
    forget_key(&graphs_by_serial, &self->serial);
    forget_key(&graphs_by_capture, &self->capture_id);
    drop_reference(self);
}

static void note_gone(void *serial)
{
    weir_lock_acquire(&lock);
    graph *self = find(&graphs_by_serial, (uintptr_t)serial, offsetof(graph, serial));
    if (self)
        end_graph(self);
    weir_lock_release(&lock);
}

/* Where no driver tells of a graph's end, those that joined no group are held together under the number 0. */
static group *group_for(uint64_t number)
{
    bool is_named = number != 0 || !weir_driver.capture_watch;
    group *self = is_named ? find(&groups_by_number, number, 0) : NULL;
    if (self)
        return self;
    if (LIST_EMPTY(&unused_groups) && (self = weir_metadata_allocate(sizeof *self))) {
        weir_lane_init(&self->lane, WEIR_LANE_GRAPH, WEIR_NO_DEVICE);
        LIST_INSERT_HEAD(&unused_groups, self, link);
    }
    if (!(self = LIST_FIRST(&unused_groups)))
        return NULL;
    self->number = number;
    if (is_named && !tsearch(&self->number, &groups_by_number, compare_keys))
        return NULL;
    LIST_REMOVE(self, link);
    LIST_INSERT_HEAD(&groups, self, link);
    return self;
}

/* NULL if the host is out of memory. */
static graph *add_graph(uint64_t capture_id, uint64_t number)
{
    graph *self = malloc(sizeof *self);
    group *own = self ? group_for(number) : NULL;
    if (!own) {
        free(self);
        return NULL;
    }
    *self = (graph){++last_serial, capture_id, 1, own, weir_ancestry_create(), NULL, {0}};
    LIST_INSERT_HEAD(&own->graphs, self, link);
    if (!self->ancestry || !tsearch(&self->serial, &graphs_by_serial, compare_keys)) {
        end_graph(self);
        return NULL;
    }
    own->newest = self;
    if (number != 0)
        weir_strands_restart(&own->strands);
    return self;
}

/* Until the driver has promised to tell of its end, other threads make records of their own, which costs some reuse. */
static weir_status watch(graph *self, void *stream, int device)
{
    void *serial = (void *)(uintptr_t)self->serial;
    weir_status status =
        weir_driver.capture_watch ? weir_driver.capture_watch(device, stream, note_gone, serial) : WEIR_OK;
    if (status != WEIR_OK)
        note_gone(serial);
    weir_lock_acquire(&lock);
    if (find(&graphs_by_serial, self->serial, 0) && !tsearch(&self->capture_id, &graphs_by_capture, compare_keys))
        status = weir_fail_metadata();
    weir_lock_release(&lock);
    return status;
}

weir_status weir_capture_enter(void *stream, int device, uint64_t number, weir_capture *capture)
{
    uint64_t id = 1; /* Captures that cannot be told apart pass for one. */
    *capture = (weir_capture){0};
    if (weir_driver.capture_identify)
        WEIR_TRY(weir_driver.capture_identify(device, stream, &id));
    if (id == 0)
        return WEIR_OK;

    weir_lock_acquire(&lock);
    graph *known = find(&graphs_by_capture, id, offsetof(graph, capture_id));
    graph *self = known ? known : add_graph(id, number);
    bool agrees = !self || number == 0 || number == self->group->number;
    if (self) {
        self->references++;
        *capture = (weir_capture){self, self->serial, {&self->group->lane, self->group->lane.epoch}, self->ancestry};
    }
    weir_lock_release(&lock);

    weir_status status = !self ? weir_fail_metadata() : known ? WEIR_OK : watch(self, stream, device);
    if (!agrees)
        status = weir_fail(WEIR_ERR_STATE,
                           "the capture on stream %p has used weir or joined another group already; join a group first",
                           stream);
    if (status != WEIR_OK)
        weir_capture_leave(capture);
    return status;
}

void weir_capture_leave(const weir_capture *capture)
{
    weir_lock_acquire(&lock);
    if (capture->graph)
        drop_reference(capture->graph);
    weir_lock_release(&lock);
}

void weir_graph_park(weir_block *block)
{
    weir_lock_acquire(&lock);
    atomic_fetch_add(&weir_block_home(block)->arena->captured_bytes, block->size);
    park_or_send_home(block, WEIR_NO_MOMENT);
    weir_lock_release(&lock);
}

void weir_capture_offer(const weir_capture *capture, weir_block *block)
{
    group *own = capture->graph->group;
    weir_lock_acquire(&lock);
    atomic_fetch_add(&weir_block_home(block)->arena->captured_bytes, block->size);
    if (own->newest != capture->graph || !weir_strands_put(&own->strands, block))
        park_or_send_home(block, WEIR_NO_MOMENT);
    weir_lock_release(&lock);
}

void weir_capture_reuse(const weir_capture *capture, weir_request *request, weir_use *use)
{
    weir_arena *arena = request->arena;
    const group *own = capture->graph->group;
    weir_lock_acquire(&lock);
    weir_block *block =
        own->newest == capture->graph ? weir_strands_take(own->strands, request, use->point, &use->strand) : NULL;
    if (block) {
        atomic_fetch_sub(&arena->captured_bytes, block->size);
        weir_lock_acquire(&arena->clean_lane.lock);
        request->ptr = weir_cache_hand_out(arena->clean, block, request->bytes);
        weir_lock_release(&arena->clean_lane.lock);
    }
    weir_lock_release(&lock);
}

void weir_graphs_release(uint64_t number)
{
    weir_lock_acquire(&lock);
    group *self = find(&groups_by_number, number, 0);
    if (self)
        forget_key(&groups_by_number, &self->number);
    for (graph *each = self && !weir_driver.capture_watch ? LIST_FIRST(&self->graphs) : NULL, *next; each;
         each = next) {
        next = LIST_NEXT(each, link);
        end_graph(each);
    }
    weir_lock_release(&lock);
}

static void drop_parked(weir_block **link, const weir_arena *arena)
{
    while (*link) {
        if (weir_block_home(*link)->arena == arena)
            weir_uses_drop(weir_block_pop(link));
        else
            link = &(*link)->next;
    }
}

void weir_graphs_drop_blocks(weir_arena *arena)
{
    weir_lock_acquire(&lock);
    for (group *self = LIST_FIRST(&groups); self; self = LIST_NEXT(self, link)) {
        weir_strands_close(&self->strands, arena);
        drop_parked(&self->parked, arena);
        for (graph *each = LIST_FIRST(&self->graphs); each; each = LIST_NEXT(each, link))
            drop_parked(&each->parked, arena);
    }
    atomic_store(&arena->captured_bytes, 0);
    weir_lock_release(&lock);
}

void weir_graphs_close(void)
{
    weir_lock_acquire(&lock);
    weir_tree_clear(&groups_by_number);
    weir_tree_clear(&graphs_by_serial);
    weir_tree_clear(&graphs_by_capture);
    for (group *self; (self = LIST_EMPTY(&groups) ? LIST_FIRST(&unused_groups) : LIST_FIRST(&groups)); free(self)) {
        LIST_REMOVE(self, link);
        for (graph *each = LIST_FIRST(&self->graphs), *next; each; each = next) {
            next = LIST_NEXT(each, link);
            destroy(each);
        }
    }
    weir_lock_release(&lock);
}
