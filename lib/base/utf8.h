/* utf8.h: reads, cuts and formats text by whole characters. The C library would do that only in a UTF-8 locale, which
 * is the program's to choose. Nothing here takes a lock or allocates. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the character at the start of `text`, or 0 if it is not UTF-8. */
size_t weir_utf8_decode(const char *text, uint32_t *code);

/* How many of the first `length` bytes are left without a last character that goes on beyond them. */
static inline size_t weir_utf8_whole_length(const char *text, size_t length)
{
    for (size_t back = 1; back <= 3 && back <= length; back++) {
        unsigned char byte = (unsigned char)text[length - back];
        if ((byte & 0xC0) != 0x80)
            return byte >= (unsigned char)(0xFF80 >> back) ? length - back : length;
    }
    return length;
}

/* Bytes that are not UTF-8 become question marks. */
void weir_utf8_mend(char *text);

/* As snprintf, but the result is mended, and both `room` and a precision such as %.80s cut between characters. Returns
 * the result's length. */
size_t weir_format(char *to, size_t room, const char *format, ...) __attribute__((format(printf, 3, 4)));
size_t weir_vformat(char *to, size_t room, const char *format, va_list arguments) __attribute__((format(printf, 3, 0)));
