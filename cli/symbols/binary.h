/* binary.h: what one ELF file, and its separate debugging information, say of an address. */
#pragma once

#include "cli/symbols/names.h"

typedef struct binary binary;

typedef enum {
    BINARY_MISSING,
    BINARY_CHANGED,
    BINARY_OPEN
} binary_state;

/* Opens the file only if it is the very one that `wanted` describes. */
binary_state binary_open(const char *path, const stack_module *wanted, binary **opened);
void binary_close(binary *self);

typedef struct {
    function_name function;
    const char *file; /* Empty, with line 0, if that is not known. It lasts as long as the binary. */
    int line;
    bool is_weirs;
} source_frame;

/* The function at the address, after those that are inlined in it there. Returns their count, which is 0 if no symbol
 * covers the address. */
size_t binary_look_up(binary *self, uint64_t address, source_frame *frames, size_t room);
