/* stacks.h: call stacks by name, each kept once. Several traces can share a store, and so be compared.
 *
 * A stack is its innermost frame and its caller's stack. Stack 0 and text 0 are none, and a caller has a lower number.
 * Texts are valid UTF-8 without control characters. */
#pragma once

#include "cli/trace/table.h"

enum {
    STACK_MAX_DEPTH = 1024, /* Further frames are dropped. */
    STACK_NAME_BYTES = 400
};

typedef struct {
    uint32_t function;
    uint32_t file;  /* Or, with no line, the module. */
    uint32_t line;  /* Or 0. */
    bool passes_on; /* It belongs to an allocator or a container, and so owns nothing. */
} stack_frame;

typedef struct {
    uint32_t frame;
    uint32_t caller;
    uint32_t depth;
} stack_node;

/* As WEIR_TRACE_MODULE. */
typedef struct {
    char *path;
    char *build_id;
    uint64_t file_bytes;
    uint64_t file_nanoseconds;
} stack_module;

typedef struct {
    uint32_t module; /* 0 for code that lay in none. */
    uint64_t offset;
} stack_address;

typedef struct stack_store {
    text_list texts;
    stack_frame *frames;
    size_t frame_count;
    stack_node *nodes;
    size_t node_count;
    stack_module *modules; /* Module n is at n - 1. */
    text_list module_keys;
    hash_table by_frame;
    hash_table by_node;

    /* Names the addresses, innermost first, of the trace at `path`. With none, they stay modules and offsets. */
    uint32_t (*resolve)(void *resolver, const stack_address *addresses, size_t count, const char *path);
    void *resolver;
} stack_store;

stack_store stack_store_open(void);
void stack_store_close(stack_store *self);

/* These give the same number for the same arguments. Texts are mended and cut to fit. */
uint32_t stack_text(stack_store *self, const char *text);
uint32_t stack_add_frame(stack_store *self, const char *function, const char *file, uint64_t line, bool passes_on);
uint32_t stack_push(stack_store *self, uint32_t caller, uint32_t frame);
uint32_t stack_add_module(stack_store *self, stack_module module);

/* The frame "libfoo.so+0x1234". */
uint32_t stack_add_address(stack_store *self, stack_address address);
uint32_t stack_resolve(stack_store *self, const stack_address *addresses, size_t count, const char *path);

typedef struct {
    char text[3 * 2 * STACK_NAME_BYTES];
} stack_words;

/* "assemble (fem.c:80)" */
stack_words stack_describe_frame(const stack_store *self, uint32_t frame);

/* A stack's owner is its innermost frame that does more than pass a request on, and that frame's two callers:
 * "assemble (fem.c:80) < solve (main.c:12) < main (main.c:40)". Without places, it outlasts an edit of the source. */
stack_words stack_describe_owner(const stack_store *self, uint32_t stack, bool with_places);

/* The way back, for a CSV. */
uint32_t stack_from_owner(stack_store *self, const char *text);
