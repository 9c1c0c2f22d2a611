/* module.h: the programs and libraries that stacks run through, described so that a reader can tell if a file is still
 * the one that ran.
 *
 * Lock: the caller's, but for weir_module_of. A module never changes once it has an id. */
#pragma once

#include "lib/base/common.h"

enum {
    WEIR_MAX_MODULES = 4095,
    WEIR_OFFSET_BITS = 48
};

typedef struct {
    char build_id[129]; /* In hexadecimal, or empty. The next two then stand in for it, and may be 0. */
    uint64_t file_bytes;
    uint64_t file_nanoseconds;
    _Atomic uint64_t told; /* The serial of the last trace that has it. */
    char path[];
} weir_module;

/* Turns addresses that are on the caller's stack into a module's id, above an address in its file. Code that lies in
 * no module has id 0 and its own address. */
void weir_modules_place(uint64_t *addresses, size_t count);

weir_module *weir_module_of(uint64_t placed);

WEIR_INLINE uint64_t weir_offset_of(uint64_t placed)
{
    return placed & ((UINT64_C(1) << WEIR_OFFSET_BITS) - 1);
}
