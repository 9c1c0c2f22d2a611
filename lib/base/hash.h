/* hash.h: FNV-1a. */
#pragma once

#include "lib/base/common.h"

#define WEIR_HASH_START UINT64_C(0xCBF29CE484222325)

WEIR_INLINE uint64_t weir_hash_bytes(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001B3);
    return hash;
}

/* With the text's end, so that several can follow each other. NULL counts as empty. */
WEIR_INLINE uint64_t weir_hash_text(uint64_t hash, const char *text)
{
    return weir_hash_bytes(weir_hash_bytes(hash, text ? text : ""), "\xFF");
}
