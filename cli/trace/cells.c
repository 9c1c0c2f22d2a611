#include "cli/trace/cells.h"

#include <string.h>

#define NOT_A_COUNT "expected a whole number that is not negative"

enum {
    HOUR_MILLISECONDS = 3600 * 1000
};

static bool is_blank(char c, char separator)
{
    return (c == ' ' || c == '\t') && c != separator;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_zero_fraction(const char *text)
{
    return (*text == '.' || *text == ',') && text[1 + strspn(text + 1, "0")] == '\0';
}

/* A number such as 1.2E+07. */
static bool is_rounded(const char *text)
{
    const char *exponent = text + strspn(text, "0123456789.,");
    return exponent > text && (*exponent == 'e' || *exponent == 'E') && (exponent[1] == '+' || is_digit(exponent[1]));
}

/* Returns what follows the closing quote, or NULL. The cell then ends at `*end`. */
static char *unquote(char *cell, char **end)
{
    *end = cell;
    for (char *from = cell + 1; *from; from++) {
        if (*from == '"' && *++from != '"')
            return from;
        *(*end)++ = *from;
    }
    return NULL;
}

static char *skip_blanks(char *text, char separator)
{
    while (is_blank(*text, separator))
        text++;
    return text;
}

bool cells_split(char *line, char separator, cell_row *row)
{
    row->count = row->filled = 0;
    for (bool more = true; more && row->count < MAX_CELLS; line++) {
        char *cell = skip_blanks(line, separator);
        char *end;
        if (*cell != '"') {
            line = end = *cell == separator ? cell : strchrnul(cell, separator);
        } else {
            line = unquote(cell, &end);
            line = line ? skip_blanks(line, separator) : NULL;
            if (!line || (*line && *line != separator))
                return false;
        }
        more = *line != '\0';
        while (end > cell && is_blank(end[-1], separator))
            end--;
        *end = '\0';
        row->cells[row->count++] = skip_blanks(cell, separator);
        if (end > cell)
            row->filled = row->count;
    }
    return true;
}

bool cell_address(const char *text, uint64_t *address)
{
    /* A table, since a branch on each digit would often be mispredicted. The values are one too high. */
    static const uint8_t digits[256] = {
        ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
        ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
        ['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16};
    const char *first = text + (text[0] == '0' && (text[1] == 'x' || text[1] == 'X') ? 2 : 0);
    const char *at = first;
    uint64_t value = 0;
    for (; digits[(unsigned char)*at] && value >> 60 == 0; at++)
        value = value << 4 | (digits[(unsigned char)*at] - 1U);
    *address = value;
    return (at > first && (!*at || (value < 10 && is_zero_fraction(at)))) || strcmp(text, "(nil)") == 0;
}

/* Adds the digits at `*text` to the end of `*value`, and counts them. It stops before one that would overflow. */
static size_t take_digits(const char **text, uint64_t *value)
{
    const char *at = *text;
    uint64_t sum = *value;
    for (; is_digit(*at); at++) {
        uint64_t digit = (uint64_t)(*at - '0');
        if (sum >= UINT64_MAX / 10 && (sum > UINT64_MAX / 10 || digit > UINT64_MAX % 10))
            break;
        sum = sum * 10 + digit;
    }
    size_t count = (size_t)(at - *text);
    *text = at;
    *value = sum;
    return count;
}

/* The length of the mark here if exactly three digits follow it, or else 0. */
static size_t group_mark_length(const char *text)
{
    static const char *const marks[] = {",", ".", " ", "'", "\xA0", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};
    for (size_t index = 0; index < sizeof marks / sizeof *marks; index++) {
        size_t length = strlen(marks[index]);
        if (strncmp(text, marks[index], length) == 0 && strspn(text + length, "0123456789") == 3)
            return length;
    }
    return 0;
}

const char *cell_count(const char *text, char *thousands_mark, uint64_t *count)
{
    const char *at = text;
    *count = 0;
    size_t digits = take_digits(&at, count);
    if (digits > 0 && !*at)
        return NULL;
    if (is_rounded(text))
        return "a spreadsheet may have rounded it; format the column as plain numbers, starting from the original file";
    if (digits == 0)
        return NOT_A_COUNT;
    char mark = '\0';
    if (digits <= 3 && *text != '0' && group_mark_length(at)) {
        mark = *at;
        if (is_zero_fraction(at) && mark != *thousands_mark)
            return "its zeroes could be thousands or decimals; format the column as plain numbers";
    }
    for (size_t length; mark && *at == mark && (length = group_mark_length(at)) > 0;) {
        at += length;
        if (take_digits(&at, count) != 3)
            return "it is too large";
    }
    if (*at && (*at == mark || !is_zero_fraction(at)))
        return is_digit(*at) ? "it is too large" : NOT_A_COUNT;
    if (mark)
        *thousands_mark = mark;
    return NULL;
}

bool cell_time(const char *text, uint64_t *milliseconds, uint64_t *period)
{
    uint64_t seconds = 0;
    size_t parts = 0;
    do {
        uint64_t part = 0;
        text += parts > 0;
        if (take_digits(&text, &part) == 0 || part > UINT16_MAX)
            return false;
        seconds = seconds * 60 + part;
    } while (++parts < 3 && *text == ':');
    *milliseconds = seconds * 1000;
    *period = (uint64_t)HOUR_MILLISECONDS * (parts == 3 ? 24 : 1);
    if (*text != '.' && *text != ',')
        return parts == 3 && !*text;
    for (uint64_t worth = 100; is_digit(*++text); worth /= 10)
        *milliseconds += worth * (uint64_t)(*text - '0');
    return parts > 1 && !*text;
}
