/* number.h: writes the numbers and texts of include/weir/trace.h. Each may spoil the 7 bytes after what it returns. */
#pragma once

#include <endian.h>
#include <string.h>

#include "lib/base/common.h"

enum {
    WEIR_LONGEST_NUMBER = 10
};

/* Sizes vary in length, and a loop would be mispredicted. This spreads 56 bits over a word. */
WEIR_INLINE unsigned char *weir_put_number(unsigned char *at, uint64_t number)
{
    for (; WEIR_UNLIKELY(number >> 56); number >>= 7)
        *at++ = (unsigned char)(number | 0x80);
    unsigned more = weir_log2(number | 1) / 7;
    uint64_t word = (number & 0x000000000FFFFFFF) | (number & 0x00FFFFFFF0000000) << 4;
    word = (word & 0x00003FFF00003FFF) | (word & 0x0FFFC0000FFFC000) << 2;
    word = (word & 0x007F007F007F007F) | (word & 0x3F803F803F803F80) << 1;
    word = htole64(word | (0x8080808080808080 & ((UINT64_C(1) << 8 * more) - 1)));
    memcpy(at, &word, sizeof word);
    return at + more + 1;
}

static inline unsigned char *weir_put_text(unsigned char *at, const char *text)
{
    return mempcpy(weir_put_number(at, strlen(text)), text, strlen(text));
}
