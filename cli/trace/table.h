/* table.h: a hash table from numbers to numbers, and a list of distinct texts built on it. Both start as zeroes.
 *
 * The C library's hsearch can neither grow nor remove a key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t value; /* 0 in an empty entry. */
} table_entry;

typedef struct {
    table_entry *entries;
    size_t capacity; /* A power of two, or 0. */
    size_t count;
} hash_table;

/* 0 if the key is absent. */
uint64_t table_get(const hash_table *self, uint64_t key);

/* Returns the old value. A value of 0 removes the key. */
uint64_t table_set(hash_table *self, uint64_t key, uint64_t value);
void table_release(hash_table *self);

typedef struct {
    char **texts;
    size_t count;
    hash_table by_hash;
} text_list;

uint64_t text_hash(const char *text);

/* The text's index. A new one is copied to the end. */
size_t text_list_add(text_list *self, const char *text);
void text_list_release(text_list *self);

/* Makes room for element `count` of an array that grows only through this function, one element at a time. */
void *grow_array(void *array, size_t count, size_t element_bytes);
