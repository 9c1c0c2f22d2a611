#include "lib/base/escape.h"

#include "lib/base/common.h"
#include "lib/base/utf8.h"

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
        length = weir_utf8_decode(text, &code);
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
        length = weir_utf8_decode(text, &code);
        if (length == 0 || is_control(code))
            fprintf(out, "\\u%04x", length == 0 ? 0xFFFDU : code);
        else
            fprintf(out, "%s%.*s", code == '\\' || code == '"' ? "\\" : "", (int)length, text);
    }
    fputc('"', out);
}
