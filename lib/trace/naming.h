/* naming.h: puts stacks into words for messages, as "assemble (fem.c:80) < solve (main.c:12) < main (main.c:40)".
 *
 * Only the weir command reads debugging information, so this runs it and waits. With no command at hand, the words are
 * modules and offsets. It leaves malloc alone, which an exit may have interrupted. */
#pragma once

#include "lib/base/common.h"

/* Names those of the stacks that have no name yet. An id may be 0. */
void weir_stacks_name(const uint32_t *ids, size_t count);

/* For a stack that was named. NULL for stack 0, or if the host had no memory. It lasts as long as the process. */
const char *weir_stack_owner(uint32_t id);
