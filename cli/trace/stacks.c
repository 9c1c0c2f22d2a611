#include "cli/trace/stacks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/text.h"
#include "lib/base/utf8.h"

#define CALLED_BY " < "

enum {
    OWNER_FRAMES = 3
};

stack_store stack_store_open(void)
{
    stack_store self = {.nodes = zeroed_array(1, sizeof(stack_node)), .node_count = 1};
    text_list_add(&self.texts, "");
    return self;
}

void stack_store_close(stack_store *self)
{
    for (size_t index = 0; index < self->module_keys.count; index++) {
        free(self->modules[index].path);
        free(self->modules[index].build_id);
    }
    text_list_release(&self->texts);
    text_list_release(&self->module_keys);
    table_release(&self->by_frame);
    table_release(&self->by_node);
    free(self->modules);
    free(self->frames);
    free(self->nodes);
}

uint32_t stack_text(stack_store *self, const char *text)
{
    char mended[4096];
    text_mend(mended, sizeof mended, text);
    return (uint32_t)text_list_add(&self->texts, mended);
}

/* A CSV's cell cannot keep spaces at its ends. */
static uint32_t add_name(stack_store *self, const char *text)
{
    char mended[STACK_NAME_BYTES];
    text_mend_and_trim(mended, sizeof mended, text);
    return stack_text(self, mended + strspn(mended, " "));
}

uint32_t stack_add_frame(stack_store *self, const char *function, const char *file, uint64_t line, bool passes_on)
{
    size_t length = strlen(file);
    uint32_t name = add_name(self, function);
    stack_frame frame = {name ? name : stack_text(self, "?"),
                         add_name(self, length < STACK_NAME_BYTES ? file : file + length - STACK_NAME_BYTES + 1),
                         line <= UINT32_MAX ? (uint32_t)line : 0, passes_on};
    uint64_t key = ((uint64_t)frame.function << 32 | frame.file) * UINT64_C(0x9E3779B97F4A7C15) + frame.line;
    for (uint64_t found; (found = table_get(&self->by_frame, key)) != 0; key++) {
        const stack_frame *known = &self->frames[found - 1];
        if (known->function == frame.function && known->file == frame.file && known->line == frame.line &&
            known->passes_on == passes_on)
            return (uint32_t)(found - 1);
    }
    self->frames = grow_array(self->frames, self->frame_count, sizeof frame);
    self->frames[self->frame_count++] = frame;
    table_set(&self->by_frame, key, self->frame_count);
    return (uint32_t)(self->frame_count - 1);
}

uint32_t stack_push(stack_store *self, uint32_t caller, uint32_t frame)
{
    uint64_t key = (uint64_t)caller << 32 | frame;
    uint64_t found = self->nodes[caller].depth < STACK_MAX_DEPTH ? table_get(&self->by_node, key) : caller;
    if (found)
        return (uint32_t)found;
    self->nodes = grow_array(self->nodes, self->node_count, sizeof *self->nodes);
    self->nodes[self->node_count] = (stack_node){frame, caller, self->nodes[caller].depth + 1};
    table_set(&self->by_node, key, self->node_count);
    return (uint32_t)self->node_count++;
}

static char *copy_of(const char *text)
{
    return memcpy(resize_array(NULL, strlen(text) + 1, 1), text, strlen(text) + 1);
}

uint32_t stack_add_module(stack_store *self, stack_module module)
{
    char key[8192];
    snprintf(key, sizeof key, "%" PRIu64 " %" PRIu64 " %.200s %s", module.file_bytes, module.file_nanoseconds,
             module.build_id, module.path);
    size_t count = self->module_keys.count;
    size_t index = text_list_add(&self->module_keys, key);
    if (index == count) {
        self->modules = grow_array(self->modules, count, sizeof module);
        self->modules[index] = module;
        self->modules[index].path = copy_of(module.path);
        self->modules[index].build_id = copy_of(module.build_id);
    }
    return (uint32_t)index + 1;
}

uint32_t stack_add_address(stack_store *self, stack_address address)
{
    char text[STACK_NAME_BYTES];
    if (address.module == 0)
        return stack_add_frame(self, "(generated code)", "", 0, false);
    weir_format(text, sizeof text, "%.200s+%#" PRIx64, basename(self->modules[address.module - 1].path),
                address.offset);
    return stack_add_frame(self, text, "", 0, false);
}

uint32_t stack_resolve(stack_store *self, const stack_address *addresses, size_t count, const char *path)
{
    if (self->resolve)
        return self->resolve(self->resolver, addresses, count, path);
    uint32_t stack = 0;
    while (count > 0)
        stack = stack_push(self, stack, stack_add_address(self, addresses[--count]));
    return stack;
}

static int print_frame(const stack_store *self, uint32_t index, bool with_place, char *to, size_t room)
{
    const stack_frame *frame = &self->frames[index];
    const char *function = self->texts.texts[frame->function];
    const char *file = basename(self->texts.texts[frame->file]);
    if (!with_place || !*file)
        return snprintf(to, room, "%s", function);
    return frame->line ? snprintf(to, room, "%s (%s:%" PRIu32 ")", function, file, frame->line)
                       : snprintf(to, room, "%s (%s)", function, file);
}

stack_words stack_describe_frame(const stack_store *self, uint32_t frame)
{
    stack_words out;
    print_frame(self, frame, true, out.text, sizeof out.text);
    return out;
}

stack_words stack_describe_owner(const stack_store *self, uint32_t stack, bool with_places)
{
    stack_words out = {""};
    uint32_t first = stack;
    while (first && self->frames[self->nodes[first].frame].passes_on)
        first = self->nodes[first].caller;
    stack = first ? first : stack;
    for (size_t count = 0, length = 0; stack && count < OWNER_FRAMES && length < sizeof out.text; count++) {
        length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s", count ? CALLED_BY : "");
        if (length < sizeof out.text)
            length += (size_t)print_frame(self, self->nodes[stack].frame, with_places, out.text + length,
                                          sizeof out.text - length);
        stack = self->nodes[stack].caller;
    }
    text_mend(out.text, sizeof out.text, out.text);
    return out;
}

/* "function (file:line)" or "function (module)" is taken apart only if it would be put together the same. */
static uint32_t frame_from_words(stack_store *self, char *words)
{
    char *open = strrchr(words, '(');
    char *end = words + strlen(words);
    if (!open || open < words + 2 || open[-1] != ' ' || open[-2] == ' ' || end[-1] != ')' || end - open < 3 ||
        strpbrk(open, "/ "))
        return stack_add_frame(self, words, "", 0, false);
    open[-1] = end[-1] = '\0';
    char *colon = strrchr(open + 2, ':');
    bool has_line =
        colon && colon[1] != '0' && strlen(colon + 1) - 1 < 9 && !colon[1 + strspn(colon + 1, "0123456789")];
    if (has_line)
        *colon = '\0';
    return stack_add_frame(self, words, open + 1, has_line ? strtoull(colon + 1, NULL, 10) : 0, false);
}

uint32_t stack_from_owner(stack_store *self, const char *text)
{
    stack_words words;
    uint32_t frames[OWNER_FRAMES];
    size_t count = 0;
    text_mend(words.text, sizeof words.text, text);
    for (char *next = *text ? words.text : NULL; next; count++) {
        char *piece = next;
        next = count + 1 < OWNER_FRAMES ? strstr(piece, CALLED_BY) : NULL;
        if (next) {
            *next = '\0';
            next += strlen(CALLED_BY);
        }
        frames[count] = frame_from_words(self, piece);
    }
    uint32_t stack = 0;
    while (count > 0)
        stack = stack_push(self, stack, frames[--count]);
    return stack;
}
