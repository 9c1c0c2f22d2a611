/* size_class.h: the sizes that small blocks are rounded up to.
 *
 * Up to 4 KiB there is a class for every multiple of 256. Above it there are eight to a doubling, so rounding wastes
 * at most an eighth. Rounding keeps every power-of-two factor of a size, which is how small blocks get their alignment.
 */
#pragma once

#include "lib/heap/block.h"

#define WEIR_MAX_SLOT (60 * WEIR_KIB)
#define WEIR_MAX_SLOT_ALIGNMENT (4 * WEIR_KIB)

enum {
    WEIR_SIZE_CLASSES = 47
};

/* `bytes` is from 1 to WEIR_MAX_SLOT. */
WEIR_INLINE unsigned weir_size_class(size_t bytes)
{
    size_t units = (bytes - 1) / WEIR_ALIGNMENT;
    unsigned shift = weir_log2(units | 8) - 3;
    return shift * 8 + (unsigned)(units >> shift);
}

WEIR_INLINE size_t weir_class_bytes(unsigned size_class)
{
    unsigned shift = size_class < 8 ? 0 : size_class / 8 - 1;
    return ((size_t)(size_class - shift * 8 + 1) << shift) * WEIR_ALIGNMENT;
}

/* The size of the heap block that serves a request which no class does. */
WEIR_INLINE size_t weir_large_size(size_t bytes)
{
    return weir_max(weir_round_up(bytes, WEIR_ALIGNMENT), WEIR_GRANULE);
}
