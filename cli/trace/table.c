#include "cli/trace/table.h"

#include <stdlib.h>
#include <string.h>

#include "bench/support.h"

enum {
    LEAST_CAPACITY = 16
};

/* Addresses differ in few bits, so every bit must reach the low ones. */
static uint64_t mix(uint64_t key)
{
    key = (key ^ key >> 32) * 0x9E3779B97F4A7C15;
    key = (key ^ key >> 29) * 0xBF58476D1CE4E5B9;
    return key ^ key >> 32;
}

static size_t find(const hash_table *self, uint64_t key)
{
    size_t at = mix(key) & (self->capacity - 1);
    while (self->entries[at].value && self->entries[at].key != key)
        at = (at + 1) & (self->capacity - 1);
    return at;
}

static void grow(hash_table *self)
{
    hash_table old = *self;
    self->capacity = old.capacity ? 2 * old.capacity : LEAST_CAPACITY;
    self->entries = resize_array(NULL, self->capacity, sizeof(table_entry));
    memset(self->entries, 0, self->capacity * sizeof(table_entry));
    for (size_t at = 0; at < old.capacity; at++) {
        if (old.entries[at].value)
            self->entries[find(self, old.entries[at].key)] = old.entries[at];
    }
    free(old.entries);
}

/* Moves back the entries that were pushed past the hole, so that no search stops short of them. */
static void close_hole(hash_table *self, size_t hole)
{
    size_t mask = self->capacity - 1;
    for (size_t at = (hole + 1) & mask; self->entries[at].value; at = (at + 1) & mask) {
        if (((at - mix(self->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            self->entries[hole] = self->entries[at];
            hole = at;
        }
    }
    self->entries[hole].value = 0;
}

uint64_t table_get(const hash_table *self, uint64_t key)
{
    return self->capacity ? self->entries[find(self, key)].value : 0;
}

uint64_t table_set(hash_table *self, uint64_t key, uint64_t value)
{
    if (self->count >= self->capacity / 8 * 5)
        grow(self);
    size_t at = find(self, key);
    uint64_t old = self->entries[at].value;
    self->entries[at] = (table_entry){key, value};
    self->count = self->count + (value != 0) - (old != 0);
    if (old && !value)
        close_hole(self, at);
    return old;
}

void table_release(hash_table *self)
{
    free(self->entries);
    *self = (hash_table){0};
}

uint64_t text_hash(const char *text)
{
    size_t length = strlen(text);
    uint64_t hash = length;
    uint64_t word;
    for (; length >= sizeof word; text += sizeof word, length -= sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = mix(hash) ^ word;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)*text++;
    return mix(mix(hash) ^ word);
}

size_t text_list_add(text_list *self, const char *text)
{
    uint64_t key = text_hash(text);
    for (uint64_t found; (found = table_get(&self->by_hash, key)) != 0; key++) {
        if (strcmp(self->texts[found - 1], text) == 0)
            return found - 1;
    }
    size_t bytes = strlen(text) + 1;
    self->texts = grow_array(self->texts, self->count, sizeof(char *));
    self->texts[self->count] = memcpy(resize_array(NULL, bytes, 1), text, bytes);
    table_set(&self->by_hash, key, self->count + 1);
    return self->count++;
}

void text_list_release(text_list *self)
{
    for (size_t index = 0; index < self->count; index++)
        free(self->texts[index]);
    free(self->texts);
    table_release(&self->by_hash);
    *self = (text_list){0};
}

void *grow_array(void *array, size_t count, size_t element_bytes)
{
    bool is_full = (count & (count - 1)) == 0;
    return is_full ? resize_array(array, 2 * count, element_bytes) : array;
}
