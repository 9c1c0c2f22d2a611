#include "cli/replay/overlap.h"

#include <stdlib.h>

#include "bench/support.h"
#include "cli/replay/scramble.h"

struct overlap_node {
    uintptr_t start;
    uintptr_t end;
    overlap_node *children[2]; /* Below and above. */
    overlap_node *parent;
    uint64_t priority; /* No child's is higher. */
};

overlap_check overlap_open(uint32_t slots)
{
    return (overlap_check){.nodes = resize_array(NULL, slots, sizeof(overlap_node))};
}

void overlap_close(overlap_check *self)
{
    free(self->nodes);
}

/* Puts `heir`, which may be NULL, where `node` hangs. */
static void replace(overlap_check *self, const overlap_node *node, overlap_node *heir)
{
    overlap_node *parent = node->parent;
    *(parent ? &parent->children[parent->children[1] == node] : &self->root) = heir;
    if (heir)
        heir->parent = parent;
}

/* Makes a node its parent's parent. */
static void lift(overlap_check *self, overlap_node *node)
{
    overlap_node *parent = node->parent;
    bool side = parent->children[1] == node;
    overlap_node *between = node->children[!side];
    replace(self, parent, node);
    parent->children[side] = between;
    if (between)
        between->parent = parent;
    node->children[!side] = parent;
    parent->parent = node;
}

bool overlap_add(overlap_check *self, uint32_t slot, const void *block, size_t bytes)
{
    uintptr_t start = (uintptr_t)block;
    uintptr_t end = start + bytes;
    overlap_node *parent = NULL;
    overlap_node **link = &self->root;
    /* Both neighbours by address lie on the way down. */
    for (; *link; link = &parent->children[start > parent->start]) {
        parent = *link;
        if ((start < parent->end) & (parent->start < end))
            return false;
    }
    overlap_node *node = *link = &self->nodes[slot];
    *node = (overlap_node){.start = start, .end = end, .parent = parent, .priority = scramble(++self->added)};
    while (node->parent && node->parent->priority < node->priority)
        lift(self, node);
    return true;
}

void overlap_remove(overlap_check *self, uint32_t slot)
{
    overlap_node *node = &self->nodes[slot];
    while (node->children[0] && node->children[1])
        lift(self, node->children[node->children[1]->priority > node->children[0]->priority]);
    replace(self, node, node->children[node->children[0] == NULL]);
}
