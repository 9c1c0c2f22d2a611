#include "lib/base/escape.h"

#include "lib/base/common.h"

/* The length of the character at the start of `text`, or 0 if it is not UTF-8. */
static size_t decode(const char *text, uint32_t *code)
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

/* The C0 and C1 controls, the line and paragraph separators, and the marks that set the direction of text. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x61C || code == 0x200E || code == 0x200F ||
           (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

void weir_write_escaped(const char *text, FILE *out)
{
    for (size_t length; *text; text += weir_max(length, 1)) {
        uint32_t code;
        length = decode(text, &code);
        length = is_control(code) ? 0 : length;
        if (length == 0)
            fprintf(out, "\\x%02x", (unsigned char)*text);
        else
            fprintf(out, "%s%.*s", code == '\\' ? "\\" : "", (int)length, text);
    }
}

void weir_write_json_string(const char *text, FILE *out)
{
    fputc('"', out);
    for (size_t length; *text; text += weir_max(length, 1)) {
        uint32_t code;
        length = decode(text, &code);
        if (length == 0 || is_control(code))
            fprintf(out, "\\u%04x", length == 0 ? 0xFFFDU : code);
        else
            fprintf(out, "%s%.*s", code == '\\' || code == '"' ? "\\" : "", (int)length, text);
    }
    fputc('"', out);
}
