/* resolver.h: names the addresses of a store's stacks, and leaves out the frames of weir, the vendor and the system. */
#pragma once

#include "cli/trace/stacks.h"

typedef struct resolver resolver;

/* Becomes the store's way to resolve, until it is closed. */
resolver *resolver_open(stack_store *stacks);
void resolver_close(resolver *self);

/* A sentence for each module that is in a stack and could not be named in full. */
const text_list *resolver_notes(const resolver *self);
void resolver_print_notes(const resolver *self);
