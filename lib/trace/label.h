/* label.h: the names that a program gives to parts of its work, and how much is live under each.
 *
 * Labels form a tree that only grows, so an id and its text stay true for the life of the process. 0 is no label.
 * With stacks=on, a block's label is a leaf that adds a stack to its parent, and has the same text. */
#pragma once

#include "lib/base/common.h"

enum {
    WEIR_MAX_LABELS = UINT16_MAX, /* A block has 16 bits for its label. */
    WEIR_MAX_LABEL_TEXT = 255
};

typedef struct {
    size_t bytes;
    uint64_t blocks;
} weir_label_usage;

/* Text past the bound is cut. With no room for the name at all, the label stays what it was until the matching leave.
 */
void weir_label_enter(const char *name);

/* False if the thread has entered none. */
bool weir_label_leave(void);

uint32_t weir_label_current(void);

/* The leaf of a label, which may be 0. The label itself if `stack` is 0 or there is no room. */
uint32_t weir_label_with_stack(uint32_t id, uint32_t stack);

/* These undo that, and take 0 too. */
uint32_t weir_label_stack(uint32_t id);
uint32_t weir_label_without_stack(uint32_t id);

/* Ids run from 1 to this. */
uint32_t weir_label_count(void);

/* With the labels around it, as in "solve/smooth". */
const char *weir_label_text(uint32_t id);

weir_label_usage weir_label_live(uint32_t id, weir_kind kind);

/* Both amounts wrap, so that they can also subtract. */
void weir_label_add(uint32_t id, weir_kind kind, size_t bytes, uint64_t blocks);

/* For pthread_atfork. */
void weir_labels_lock(void);
void weir_labels_unlock(void);
