#include "cli/trace/tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/trace/table.h"

enum {
    /* A longer container keeps spare room, as a pickle may fill it an item at a time. */
    MOST_EXACT_ITEMS = 256
};

tree_value tree_add(tree *self, tree_node node)
{
    if (self->count == 0) {
        self->nodes = grow_array(NULL, 0, sizeof node);
        self->nodes[self->count++] = (tree_node){0};
    }
    if (self->count == INT32_MAX)
        source_fail(self->input, "there are more than 2 billion values");
    self->nodes = grow_array(self->nodes, self->count, sizeof node);
    self->nodes[self->count] = node;
    return (tree_value)self->count++;
}

tree_value tree_add_text(tree *self, const char *text, size_t length)
{
    length = length < TREE_MAX_TEXT ? length : TREE_MAX_TEXT;
    char *copy = memcpy(resize_array(NULL, length + 1, 1), text, length);
    copy[length] = '\0';
    return tree_add(self, (tree_node){.type = TREE_TEXT, .text = copy});
}

static size_t room_for(size_t count)
{
    return count <= MOST_EXACT_ITEMS ? count : (size_t)1 << (64 - __builtin_clzll(count - 1));
}

void tree_append(tree *self, tree_value container, const tree_value items[], size_t count)
{
    tree_node *node = &self->nodes[container];
    if (node->count + count > INT32_MAX) {
        source_fail(self->input, "a list has more than 2 billion items");
        return;
    }
    if (node->count + count > room_for(node->count))
        node->items = resize_array(node->items, room_for(node->count + count), sizeof *items);
    for (size_t index = 0; index < count; index++) {
        uint8_t depth = self->nodes[items[index]].depth;
        if (depth >= TREE_MAX_DEPTH)
            source_fail(self->input, "the data is nested more than %d deep", TREE_MAX_DEPTH);
        else if (depth >= node->depth)
            node->depth = depth + 1;
        node->items[node->count++] = items[index];
    }
}

void tree_release(tree *self)
{
    for (size_t index = 0; index < self->count; index++) {
        tree_node *node = &self->nodes[index];
        if (node->type >= TREE_TEXT)
            free(node->type == TREE_TEXT ? (void *)node->text : node->items);
    }
    free(self->nodes);
}

size_t tree_length(const tree *self, tree_value list)
{
    return tree_type_of(self, list) == TREE_LIST ? self->nodes[list].count : 0;
}

tree_value tree_item(const tree *self, tree_value list, size_t index)
{
    return index < tree_length(self, list) ? self->nodes[list].items[index] : 0;
}

tree_value tree_get(const tree *self, tree_value dict, const char *key)
{
    size_t count = tree_type_of(self, dict) == TREE_DICT ? self->nodes[dict].count : 0;
    for (size_t index = 0; index + 1 < count; index += 2) {
        const char *name = tree_text(self, self->nodes[dict].items[index]);
        if (*name == *key && strcmp(name, key) == 0)
            return self->nodes[dict].items[index + 1];
    }
    return 0;
}

const char *tree_text(const tree *self, tree_value value)
{
    return tree_type_of(self, value) == TREE_TEXT ? self->nodes[value].text : "";
}

int64_t tree_integer(const tree *self, tree_value value)
{
    return tree_type_of(self, value) == TREE_INTEGER ? self->nodes[value].integer : 0;
}

bool tree_claim(tree *self, tree_value value, tree_type type, const char *what)
{
    static const char *const names[] = {"", "a whole number", "a text", "a list", "a dictionary"};
    char message[200];
    if (tree_type_of(self, value) != type) {
        snprintf(message, sizeof message, "%s is missing, or is not %s", what, names[type]);
    } else if (self->nodes[value].claimed) {
        snprintf(message, sizeof message, "%s appears in two places, which PyTorch never writes", what);
    } else {
        self->nodes[value].claimed = self->nodes[value].count > 0;
        return !self->input->failed;
    }
    return source_refuse(self->input, message);
}
