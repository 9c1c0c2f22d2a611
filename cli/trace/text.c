#include "cli/trace/text.h"

#include <stdbool.h>

/* 0 if no valid character starts here. */
static size_t character_length(const unsigned char *at)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0x80)
        return 1;
    if (*at < 0xC0 || *at >= 0xF8)
        return 0;
    size_t length = *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4;
    unsigned code = *at & (0x7FU >> length);
    for (size_t index = 1; index < length; index++) {
        if ((at[index] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[index] & 0x3FU);
    }
    return code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

void text_mend(char *to, size_t room, const char *from)
{
    for (const unsigned char *at = (const unsigned char *)from; *at;) {
        size_t valid = character_length(at);
        size_t length = valid ? valid : 1;
        if (length >= room)
            break;
        bool is_control = *at < ' ' || *at == 0x7F || (*at == 0xC2 && at[1] < 0xA0);
        for (room -= length; length > 0; length--, at++)
            *to++ = (char)(!valid ? '?' : is_control ? ' ' : *at);
    }
    *to = '\0';
}
