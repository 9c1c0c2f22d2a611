/* tree.h: plain data from a pickle or from JSON. A value is an index, and 0 is none.
 *
 * A pickle can name one value from many places, and even from inside itself. So nothing here recurses, and a walk
 * stays linear in the file by visiting each container once, which tree_claim enforces. jansson's counted references
 * could not hold such data. */
#pragma once

#include "cli/trace/source.h"

enum {
    TREE_MAX_DEPTH = 32,
    TREE_MAX_TEXT = 4095 /* The rest of a text is dropped. */
};

typedef uint32_t tree_value;

typedef enum {
    TREE_OTHER,
    TREE_INTEGER,
    TREE_TEXT,
    TREE_LIST,
    TREE_DICT /* Its items are keys and values in turn. */
} tree_type;

typedef struct {
    uint8_t type;
    uint8_t depth;
    bool claimed;
    uint32_t count;
    union {
        int64_t integer;
        char *text;
        tree_value *items;
    };
} tree_node;

typedef struct {
    source *input; /* Takes the mistakes. */
    tree_node *nodes;
    size_t count;
} tree;

/* Each reads the whole source into an empty tree, and returns the root. */
tree_value tree_from_pickle(tree *self);
tree_value tree_from_json(tree *self);
void tree_release(tree *self);

tree_value tree_add(tree *self, tree_node node);
tree_value tree_add_text(tree *self, const char *text, size_t length);
void tree_append(tree *self, tree_value container, const tree_value items[], size_t count);

static inline tree_type tree_type_of(const tree *self, tree_value value)
{
    return value ? (tree_type)self->nodes[value].type : TREE_OTHER;
}

/* For a value of another type, these give 0 or "". */
size_t tree_length(const tree *self, tree_value list);
tree_value tree_item(const tree *self, tree_value list, size_t index);
tree_value tree_get(const tree *self, tree_value dict, const char *key);
const char *tree_text(const tree *self, tree_value value);
int64_t tree_integer(const tree *self, tree_value value);

/* Fails unless the value has the type and, if it has items, was not claimed before. `what` names it for the message. */
bool tree_claim(tree *self, tree_value value, tree_type type, const char *what);
