#include "lib/stream/ancestry.h"

#include <pthread.h>
#include <stdlib.h>

#include "lib/base/tree.h"

/* Edges that let kernels overlap order nothing, so each such kernel starts a chain, and a point's size would follow the
 * graph's. */
enum {
    MOST_CHAINS = 256
};

typedef struct node {
    void *handle;
    weir_nodes parents; /* Kept until it has a position. */
    size_t visited;
    struct node *child; /* That led the search here. */
    size_t chain;
    uint32_t position;  /* From 1. */
    weir_point *before; /* Its own chain's count may be too low here. */
    bool owns_before;
} node;

struct weir_ancestry {
    pthread_mutex_t mutex;
    void *nodes;
    weir_point *lengths; /* Of the chains. */
    bool is_too_wide;
};

static uint32_t reached_on(const weir_point *point, size_t chain)
{
    return point && chain < point->width ? point->reached[chain] : 0;
}

static bool widen(weir_point **point, size_t width)
{
    size_t known = *point ? (*point)->width : 0;
    if (*point && known >= width)
        return true;
    weir_point *wider = realloc(*point, sizeof *wider + width * sizeof *wider->reached);
    if (!wider)
        return false;
    for (wider->width = width; known < width; known++)
        wider->reached[known] = 0;
    *point = wider;
    return true;
}

bool weir_point_precedes(const weir_point *earlier, const weir_point *later)
{
    for (size_t chain = 0; earlier && chain < earlier->width; chain++) {
        if (earlier->reached[chain] > reached_on(later, chain))
            return false;
    }
    return true;
}

bool weir_point_join(weir_point **point, const weir_point *other)
{
    if (!widen(point, other ? other->width : 0))
        return false;
    for (size_t chain = 0; other && chain < other->width; chain++)
        (*point)->reached[chain] = (uint32_t)weir_max((*point)->reached[chain], other->reached[chain]);
    return true;
}

static int compare_nodes(const void *a, const void *b)
{
    return weir_compare((uintptr_t)((const node *)a)->handle, (uintptr_t)((const node *)b)->handle);
}

static void free_node(void *record)
{
    node *self = record;
    free(self->parents.handles);
    free(self->owns_before ? self->before : NULL);
    free(self);
}

weir_ancestry *weir_ancestry_create(void)
{
    weir_ancestry *self = malloc(sizeof *self);
    if (self)
        *self = (weir_ancestry){.mutex = PTHREAD_MUTEX_INITIALIZER};
    return self;
}

void weir_ancestry_destroy(weir_ancestry *ancestry)
{
    tdestroy(ancestry->nodes, free_node);
    free(ancestry->lengths);
    free(ancestry);
}

static node *find(const weir_ancestry *self, void *handle)
{
    return weir_tree_find(&self->nodes, &(node){.handle = handle}, compare_nodes);
}

static node *meet(weir_ancestry *self, int device, void *handle)
{
    node *met = find(self, handle);
    if (met || !(met = calloc(1, sizeof *met)))
        return met;
    met->handle = handle;
    if (weir_driver.node_parents(device, handle, &met->parents) == WEIR_OK && tsearch(met, &self->nodes, compare_nodes))
        return met;
    free_node(met);
    return NULL;
}

/* Each of the nodes has its position. */
static weir_point *point_after(const weir_ancestry *self, const weir_nodes *nodes)
{
    weir_point *point = NULL;
    if (!widen(&point, self->lengths ? self->lengths->width : 0))
        return NULL;
    for (size_t index = 0; index < nodes->count; index++) {
        const node *one = find(self, nodes->handles[index]);
        weir_point_join(&point, one->before);
        point->reached[one->chain] = (uint32_t)weir_max(point->reached[one->chain], one->position);
    }
    return point;
}

/* A node goes on any chain whose end comes before it, so there are about as many chains as branches side by side. */
static bool place(weir_ancestry *self, node *added)
{
    const node *parent = added->parents.count == 1 ? find(self, added->parents.handles[0]) : NULL;
    if (parent && parent->position == reached_on(self->lengths, parent->chain)) {
        added->before = parent->before;
        added->chain = parent->chain;
    } else {
        weir_point *before = point_after(self, &added->parents);
        size_t chain = 0;
        while (before && reached_on(before, chain) != reached_on(self->lengths, chain))
            chain++;
        self->is_too_wide = chain >= MOST_CHAINS;
        if (!before || self->is_too_wide || !widen(&self->lengths, chain + 1)) {
            free(before);
            return false;
        }
        added->before = before;
        added->owns_before = true;
        added->chain = chain;
    }
    added->position = ++self->lengths->reached[added->chain];
    free(added->parents.handles);
    added->parents = (weir_nodes){0};
    return true;
}

/* Depth first, with the path kept in the nodes, since a chain can be a million long. */
static bool place_with_ancestors(weir_ancestry *self, int device, void *handle)
{
    node *first = meet(self, device, handle);
    for (node *current = first; current && !first->position;) {
        if (current->visited == current->parents.count) {
            current = place(self, current) ? current->child : NULL;
            continue;
        }
        node *parent = meet(self, device, current->parents.handles[current->visited]);
        if (parent && parent->position) {
            current->visited++;
            continue;
        }
        if (parent)
            parent->child = current;
        current = parent;
    }
    return first && first->position;
}

weir_point *weir_ancestry_locate(weir_ancestry *ancestry, int device, void *stream, weir_side_of_work side)
{
    weir_nodes tips = {0};
    bool known = weir_driver.capture_tips &&
                 weir_driver.capture_tips(device, stream, side == WEIR_AFTER_ALL_WORK, &tips) == WEIR_OK;
    pthread_mutex_lock(&ancestry->mutex);
    for (size_t index = 0; known && index < tips.count; index++)
        known = !ancestry->is_too_wide && place_with_ancestors(ancestry, device, tips.handles[index]);
    weir_point *point = known ? point_after(ancestry, &tips) : NULL;
    pthread_mutex_unlock(&ancestry->mutex);
    free(tips.handles);
    return point;
}
