#include "lib/arena/graph.h"

#include <stdlib.h>

#include "lib/base/status.h"
#include "lib/stream/transfer.h"

enum {
    /* Each costs a search of the graph for every call. Past this, freed blocks are not reused within the capture. */
    MAX_STRANDS = 16
};

/* Freed blocks of one arena whose every use in the graph comes before `point`. */
typedef struct {
    weir_cache *cache; /* NULL for an unused strand. */
    weir_capture_point point;
    uint64_t version;
} strand;

/* Records are reused, and never freed while weir runs, since old uses still name their lanes. */
typedef struct graph {
    weir_lane lane;
    uint64_t capture_id; /* 0 until the driver has promised to tell of the graph's end. */
    uintptr_t serial;    /* What the driver will call back with. 0 for an unused record. */
    weir_block *parked;  /* Each block's holder is its arena. */
    strand strands[MAX_STRANDS];
    struct graph *next;
} graph;

static weir_lock lock;
static graph *graphs; /* Newest first. */
static graph *unused;
static graph everlasting = {.lane = {.type = WEIR_LANE_GRAPH, .epoch = 1}};
static uintptr_t last_serial;

static graph *graph_at(weir_moment end)
{
    return (graph *)end.lane;
}

static graph *living_graph_of(const weir_block *block)
{
    const weir_use *use = block->uses;
    while (use && (use->moment.lane->type != WEIR_LANE_GRAPH || weir_moment_passed(use->moment)))
        use = use->next;
    return use ? graph_at(use->moment) : NULL;
}

/* The block counts as captured until it is in a cache, which keeps the arena from being destroyed. */
static void park_or_return(weir_arena *arena, weir_block *block)
{
    graph *holder = living_graph_of(block);
    if (holder) {
        weir_block_set_holder(block, arena);
        weir_block_push(&holder->parked, block);
        return;
    }
    size_t size = block->size;
    weir_block_set_flags(block, WEIR_BLOCK_CAPTURED, false);
    weir_uses_prune(block, (weir_moment){0});
    weir_cache *cache = block->uses ? arena->streamless : arena->clean;
    weir_lock_acquire(&cache->lane->lock);
    weir_cache_put_with_uses(cache, block, 0);
    weir_lock_release(&cache->lane->lock);
    atomic_fetch_sub(&arena->captured_bytes, size);
}

void weir_graph_park(weir_arena *arena, weir_block *block)
{
    weir_lock_acquire(&lock);
    atomic_fetch_add(&arena->captured_bytes, block->size);
    park_or_return(arena, block);
    weir_lock_release(&lock);
}

static void close_strand(strand *self)
{
    weir_cache_destroy(self->cache);
    *self = (strand){.version = self->version + 1};
}

static void retire(graph **link)
{
    graph *self = *link;
    weir_lane_complete(&self->lane, self->lane.epoch++);
    for (weir_block *block; (block = weir_block_pop(&self->parked));)
        park_or_return(weir_block_holder(block), block);
    for (strand *one = self->strands; one < self->strands + MAX_STRANDS; one++) {
        if (!one->cache)
            continue;
        weir_block *idle = weir_cache_extract(one->cache, UINT64_MAX, false);
        for (weir_block *block; (block = weir_block_pop(&idle));)
            park_or_return(one->cache->arena, block);
        close_strand(one);
    }
    *link = self->next;
    self->capture_id = self->serial = 0;
    self->next = unused;
    unused = self;
}

static void note_gone(void *serial)
{
    graph **link = &graphs;
    weir_lock_acquire(&lock);
    while (*link && (*link)->serial != (uintptr_t)serial)
        link = &(*link)->next;
    if (*link)
        retire(link);
    weir_lock_release(&lock);
}

/* Under the lock. NULL if the host is out of memory. */
static graph *add_graph(void)
{
    graph *self = unused ? unused : weir_metadata_allocate(sizeof *self);
    if (!self)
        return NULL;
    if (self == unused)
        unused = self->next;
    else
        weir_lane_init(&self->lane, WEIR_LANE_GRAPH, WEIR_NO_DEVICE);
    self->serial = ++last_serial;
    self->next = graphs;
    graphs = self;
    return self;
}

/* Two threads that come first to one capture make a record each, which costs only some reuse. */
weir_status weir_graph_of(void *stream, int device, weir_moment *end)
{
    uint64_t id = 0;
    *end = (weir_moment){weir_driver.capture_watch ? NULL : &everlasting.lane, 1};
    if (weir_driver.capture_watch)
        WEIR_TRY(weir_driver.capture_identify(device, stream, &id));
    if (id == 0)
        return WEIR_OK;

    weir_lock_acquire(&lock);
    graph *self = graphs;
    while (self && self->capture_id != id)
        self = self->next;
    bool known = self != NULL;
    self = known ? self : add_graph();
    void *serial = self ? (void *)self->serial : NULL;
    *end = self ? (weir_moment){&self->lane, self->lane.epoch} : *end;
    weir_lock_release(&lock);
    if (!self || known)
        return self ? WEIR_OK : weir_fail_metadata();

    weir_status status = weir_driver.capture_watch(device, stream, note_gone, serial);
    if (status != WEIR_OK)
        note_gone(serial);
    weir_lock_acquire(&lock);
    if (!weir_moment_passed(*end))
        self->capture_id = id;
    weir_lock_release(&lock);
    return status;
}

/* Called and left with the lock. Handles prove no order within a capture, since a stream that has joined it can be
 * destroyed and its handle given to another. So the graph's own edges are asked. */
static bool comes_before(const strand *self, const weir_arena *arena, const weir_capture_point *point)
{
    if (!self->cache || self->cache->arena != arena)
        return false;
    strand seen = *self;
    bool precedes = false;
    weir_lock_release(&lock);
    weir_status status = weir_driver.capture_precedes(arena->device, &seen.point, point, &precedes);
    weir_lock_acquire(&lock);
    return status == WEIR_OK && precedes && self->version == seen.version;
}

static strand *open_strand(graph *self, weir_arena *arena)
{
    for (strand *one = self->strands; one < self->strands + MAX_STRANDS; one++) {
        if (!one->cache)
            return (one->cache = weir_cache_create(&self->lane, arena, true)) ? one : NULL;
    }
    return NULL;
}

/* A block that was reused may be freed untouched on another branch, which need not follow its earlier uses. Its
 * strand's point only moves onwards, and so still stands for those. */
static strand *strand_for(const weir_use *use, weir_arena *arena, const weir_capture_point *point)
{
    graph *self = graph_at(use->moment);
    strand *one = self->strands + (use->strand ? use->strand - 1 : 0);
    const strand *end = use->strand ? one + 1 : one + MAX_STRANDS;
    while (one < end && !comes_before(one, arena, point))
        one++;
    if (weir_moment_passed(use->moment))
        return NULL;
    return one < end ? one : use->strand ? NULL : open_strand(self, arena);
}

void weir_graph_offer(weir_arena *arena, weir_block *block, const weir_capture_point *point)
{
    weir_lock_acquire(&lock);
    strand *chosen = strand_for(block->uses, arena, point);
    atomic_fetch_add(&arena->captured_bytes, block->size);
    if (chosen) {
        chosen->point = *point;
        chosen->version++;
        weir_uses_drop(block);
        weir_block_set_flags(block, WEIR_BLOCK_CAPTURED, false);
        weir_cache_put(chosen->cache, block, 0);
    } else {
        park_or_return(arena, block);
    }
    weir_lock_release(&lock);
}

weir_block *weir_graph_reuse(weir_use *use, weir_arena *arena, const weir_shape *shape, const weir_capture_point *point)
{
    weir_block *block = NULL;
    weir_moment end = use->moment;
    strand *strands = graph_at(end)->strands;
    weir_lock_acquire(&lock);
    for (strand *one = strands; !block && one < strands + MAX_STRANDS; one++) {
        if (!one->cache || one->cache->idle_bytes == 0 || !comes_before(one, arena, point) || weir_moment_passed(end))
            continue;
        block = weir_cache_take_shape(one->cache, shape);
        if (!block)
            continue;
        use->strand = (unsigned)(one - strands) + 1;
        one->cache->idle_bytes -= block->size;
        atomic_fetch_sub(&arena->captured_bytes, block->size);
    }
    weir_lock_release(&lock);
    return block;
}

static void drop_blocks_in(graph *self, const weir_arena *arena)
{
    for (weir_block **link = &self->parked; *link;) {
        if (weir_block_holder(*link) == arena)
            weir_uses_drop(weir_block_pop(link));
        else
            link = &(*link)->next;
    }
    for (strand *one = self->strands; one < self->strands + MAX_STRANDS; one++) {
        if (one->cache && one->cache->arena == arena)
            close_strand(one);
    }
}

void weir_graphs_drop_blocks(weir_arena *arena)
{
    weir_lock_acquire(&lock);
    drop_blocks_in(&everlasting, arena);
    for (graph *self = graphs; self; self = self->next)
        drop_blocks_in(self, arena);
    atomic_store(&arena->captured_bytes, 0);
    weir_lock_release(&lock);
}

static void free_all(graph **list)
{
    for (graph *self; (self = *list); free(self))
        *list = self->next;
}

void weir_graphs_close(void)
{
    weir_lock_acquire(&lock);
    free_all(&graphs);
    free_all(&unused);
    weir_lock_release(&lock);
}
