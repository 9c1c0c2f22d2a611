#include <jansson.h>
#include <string.h>

#include "cli/trace/tree.h"

static size_t read_more(void *to, size_t room, void *context)
{
    source *input = context;
    source_peek(input);
    size_t ready = (size_t)(input->end - input->at);
    size_t count = ready < room ? ready : room;
    memcpy(to, input->at, count);
    input->at += count;
    return count;
}

// NOLINTNEXTLINE(misc-no-recursion): jansson refuses more than 2,048 levels.
static tree_value convert(tree *self, json_t *json)
{
    if (json_is_integer(json))
        return tree_add(self, (tree_node){.type = TREE_INTEGER, .integer = json_integer_value(json)});
    if (json_is_string(json))
        return tree_add_text(self, json_string_value(json), json_string_length(json));
    if (!json_is_array(json) && !json_is_object(json))
        return json_is_null(json) ? 0 : tree_add(self, (tree_node){.type = TREE_OTHER});
    tree_value made = tree_add(self, (tree_node){.type = json_is_array(json) ? TREE_LIST : TREE_DICT});
    for (size_t index = 0; index < json_array_size(json); index++)
        tree_append(self, made, (tree_value[]){convert(self, json_array_get(json, index))}, 1);
    for (void *pair = json_object_iter(json); pair; pair = json_object_iter_next(json, pair)) {
        const char *key = json_object_iter_key(pair);
        tree_value name = tree_add_text(self, key, strlen(key));
        tree_append(self, made, (tree_value[]){name, convert(self, json_object_iter_value(pair))}, 2);
    }
    return made;
}

tree_value tree_from_json(tree *self)
{
    json_error_t error;
    json_t *json = json_load_callback(read_more, self->input, 0, &error);
    if (!json) {
        self->input->line_number = error.line > 0 ? (size_t)error.line : 1;
        source_fail(self->input, "it starts as JSON, but is neither a snapshot from PyTorch nor a log from Umpire: %s",
                    error.text);
    }
    tree_value root = convert(self, json);
    json_decref(json);
    return root;
}
