#include "lib/base/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/common.h"

enum {
    LONGEST_FORMAT = 512 /* Past this, a character that a precision cuts is only mended. */
};

size_t weir_utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xC0 || *code >= 0xF8)
        return 0;
    size_t length = *code >= 0xF0 ? 4 : *code >= 0xE0 ? 3 : 2;
    *code &= 0x7FU >> length;
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[index] & 0x3FU);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code >= least[length] && *code <= 0x10FFFF && !surrogate ? length : 0;
}

static char *find_flaw(char *text)
{
    uint32_t code;
    for (size_t length; *text; text += length) {
        length = *text & 0x80 ? weir_utf8_decode(text, &code) : 1;
        if (length == 0)
            return text;
    }
    return NULL;
}

void weir_utf8_mend(char *text)
{
    while ((text = find_flaw(text)))
        *text = '?';
}

__attribute__((format(printf, 3, 0))) static size_t print(char *to, size_t room, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(to, room, format, copy);
    va_end(copy);
    return length > 0 ? (size_t)length : 0;
}

static void drop_half_character(char *text, size_t cut)
{
    if (cut <= strlen(text))
        memmove(text + weir_utf8_whole_length(text, cut), text + cut, strlen(text + cut) + 1);
}

/* Printing the format as far as a conversion tells where that is in the text. The last goes first, since a drop moves
 * what follows it. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void drop_at_precisions(char *text, const char *format, va_list arguments)
{
    char head[LONGEST_FORMAT];
    snprintf(head, sizeof head, "%s", format);
    for (char *sign; (sign = strrchr(head, '%')); *sign = '\0') {
        char *letter = sign + 1 + strspn(sign + 1, "-.*0123456789");
        const char *dot = memchr(sign, '.', (size_t)(letter - sign));
        if (*letter != 's' || !dot)
            continue;
        letter[1] = '\0';
        size_t end = print(NULL, 0, head, arguments);
        *sign = '\0';
        if (end - print(NULL, 0, head, arguments) >= strtoul(dot + 1, NULL, 10))
            drop_half_character(text, end);
    }
}

size_t weir_vformat(char *to, size_t room, const char *format, va_list arguments)
{
    size_t wanted = print(to, room, format, arguments);
    if (find_flaw(to)) {
        if (wanted >= room)
            drop_half_character(to, room - 1);
        drop_at_precisions(to, format, arguments);
        weir_utf8_mend(to);
    }
    return strlen(to);
}

size_t weir_format(char *to, size_t room, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = weir_vformat(to, room, format, arguments);
    va_end(arguments);
    return length;
}
