#include "cli/text.h"

#include <string.h>

#include "lib/base/common.h"
#include "lib/base/utf8.h"

void text_mend(char *to, size_t room, const char *from)
{
    while (*from) {
        uint32_t code = (unsigned char)*from;
        size_t valid = code < 0x80 ? 1 : weir_utf8_decode(from, &code);
        size_t length = weir_max(valid, 1);
        if (length >= room)
            break;
        bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
        for (room -= length; length > 0; length--, from++)
            *to++ = (char)(!valid ? '?' : is_control ? ' ' : *from);
    }
    *to = '\0';
}

void text_mend_and_trim(char *to, size_t room, const char *from)
{
    text_mend(to, room, from);
    for (size_t length = strlen(to); length > 0 && to[length - 1] == ' '; length--)
        to[length - 1] = '\0';
}
