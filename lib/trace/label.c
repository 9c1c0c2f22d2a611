#include "lib/trace/label.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/hash.h"
#include "lib/base/lock.h"
#include "lib/base/utf8.h"

enum {
    TABLE_SLOTS = 2 * (WEIR_MAX_LABELS + 1),
    /* Stacks leave the rest to the program's own labels. */
    MOST_FOR_STACKS = WEIR_MAX_LABELS - 8192
};

typedef struct {
    weir_label_usage live[WEIR_KINDS];
    uint32_t stack;
    uint16_t parent;
    uint16_t name_offset;
    uint16_t length;
    char text[];
} label;

/* The lock guards the table and the figures. The rest of a label never changes once `count` has published it. */
static weir_lock lock;
static label *labels[WEIR_MAX_LABELS + 1];
static uint16_t table[TABLE_SLOTS];
static atomic_uint count;

static _Thread_local struct {
    uint32_t current;
    size_t unnamed_depth; /* How many of the innermost entries found no room. */
} thread;

void weir_labels_lock(void)
{
    weir_lock_acquire(&lock);
}

void weir_labels_unlock(void)
{
    weir_lock_release(&lock);
}

static size_t first_slot(uint32_t parent, const char *name, uint32_t stack)
{
    uint64_t key = (uint64_t)stack << 16 | parent;
    uint64_t hash = weir_hash_bytes(WEIR_HASH_START + key * UINT64_C(0x9E3779B97F4A7C15), name);
    return (hash ^ hash >> 32) % TABLE_SLOTS;
}

static uint32_t create(uint32_t parent, size_t name_offset, const char *name, uint32_t stack)
{
    size_t length = name_offset + strlen(name);
    bool has_room = atomic_load(&count) < (stack ? MOST_FOR_STACKS : WEIR_MAX_LABELS);
    label *made = has_room ? calloc(1, sizeof *made + length + 1) : NULL;
    if (!made)
        return 0;
    made->stack = stack;
    made->parent = (uint16_t)parent;
    made->name_offset = (uint16_t)name_offset;
    made->length = (uint16_t)length;
    if (parent)
        *(char *)mempcpy(made->text, labels[parent]->text, labels[parent]->length) = '/';
    memcpy(made->text + name_offset, name, length - name_offset + 1);
    labels[atomic_load(&count) + 1] = made;
    return atomic_fetch_add(&count, 1) + 1;
}

static uint32_t find_or_create(uint32_t parent, size_t name_offset, const char *name, uint32_t stack)
{
    size_t slot = first_slot(parent, name, stack);
    weir_labels_lock();
    for (; table[slot]; slot = (slot + 1) % TABLE_SLOTS) {
        const label *known = labels[table[slot]];
        if (known->parent == parent && known->stack == stack && strcmp(known->text + known->name_offset, name) == 0)
            break;
    }
    if (!table[slot])
        table[slot] = (uint16_t)create(parent, name_offset, name, stack);
    uint32_t id = table[slot];
    weir_labels_unlock();
    return id;
}

uint32_t weir_label_with_stack(uint32_t id, uint32_t stack)
{
    uint32_t leaf = stack ? find_or_create(id, id ? labels[id]->length : 0, "", stack) : 0;
    return leaf ? leaf : id;
}

uint32_t weir_label_stack(uint32_t id)
{
    return id ? labels[id]->stack : 0;
}

uint32_t weir_label_without_stack(uint32_t id)
{
    return weir_label_stack(id) ? labels[id]->parent : id;
}

void weir_label_enter(const char *name)
{
    char cut[WEIR_MAX_LABEL_TEXT + 1];
    size_t name_offset = thread.current ? labels[thread.current]->length + 1U : 0;
    size_t length = strnlen(name, weir_excess(WEIR_MAX_LABEL_TEXT, name_offset));
    if (name[length])
        length = weir_utf8_whole_length(name, length);
    memcpy(cut, name, length);
    cut[length] = '\0';
    uint32_t id = length > 0 && thread.unnamed_depth == 0 ? find_or_create(thread.current, name_offset, cut, 0) : 0;
    if (id)
        thread.current = id;
    else
        thread.unnamed_depth++;
}

bool weir_label_leave(void)
{
    if (thread.unnamed_depth > 0)
        thread.unnamed_depth--;
    else if (thread.current)
        thread.current = labels[thread.current]->parent;
    else
        return false;
    return true;
}

uint32_t weir_label_current(void)
{
    return thread.current;
}

uint32_t weir_label_count(void)
{
    return atomic_load(&count);
}

const char *weir_label_text(uint32_t id)
{
    return labels[id]->text;
}

weir_label_usage weir_label_live(uint32_t id, weir_kind kind)
{
    weir_labels_lock();
    weir_label_usage usage = labels[id]->live[kind];
    weir_labels_unlock();
    return usage;
}

void weir_label_add(uint32_t id, weir_kind kind, size_t bytes, uint64_t blocks)
{
    weir_labels_lock();
    labels[id]->live[kind].bytes += bytes;
    labels[id]->live[kind].blocks += blocks;
    weir_labels_unlock();
}
