#include "lib/config/value.h"

#include <stdio.h>
#include <strings.h>

/* Numbers are read digit by digit, since strtod depends on the locale and is not exact in 64 bits. */
__extension__ typedef unsigned __int128 wide;

enum {
    MAX_DIGITS = 22, /* With the largest unit, 2^50, this stays inside 128 bits. */
    MAX_EXPONENT = 30
};

/* Binary units come first, from the largest down, because printing takes the first that divides the value. */
static const weir_word size_units[] = {
    {"PiB", 1ULL << 50},
    {"TiB", 1ULL << 40},
    {"GiB", 1ULL << 30},
    {"MiB", 1ULL << 20},
    {"KiB", 1ULL << 10},
    {"", 1},
    {"B", 1},
    {"T", 1ULL << 40},
    {"G", 1ULL << 30},
    {"M", 1ULL << 20},
    {"K", 1ULL << 10},
    {"byte", 1},
    {"bytes", 1},
    {"Ti", 1ULL << 40},
    {"Gi", 1ULL << 30},
    {"Mi", 1ULL << 20},
    {"Ki", 1ULL << 10},
    {"TB", 1000000000000},
    {"GB", 1000000000},
    {"MB", 1000000},
    {"kB", 1000},
    {NULL, 0},
};

static const weir_word time_units[] = {{"h", 3600000}, {"min", 60000}, {"s", 1000},
                                       {"ms", 1},      {"sec", 1000},  {NULL, 0}};
static const weir_word share_units[] = {{"%", WEIR_WHOLE_SHARE / 100}, {NULL, 0}};

static const weir_word *find_word(const weir_word *words, const char *text)
{
    for (; words && words->word; words++) {
        if (strcasecmp(words->word, text) == 0)
            return words;
    }
    return NULL;
}

/* Appends the digits at `*text` to `*number`, and returns how many there were. */
static int read_digits(const char **text, wide *number)
{
    int count = 0;
    for (; **text >= '0' && **text <= '9' && count <= MAX_DIGITS; ++*text, count++)
        *number = *number * 10 + (unsigned)(**text - '0');
    return count;
}

static bool parse_count(const char *text, wide *number)
{
    int digits = read_digits(&text, number);
    return digits > 0 && digits <= MAX_DIGITS && *text == '\0';
}

static bool parse_measure(const char *text, const weir_word *units, wide *number)
{
    *number = 0;
    int digits = read_digits(&text, number);
    int decimals = 0;
    if (*text == '.') {
        text++;
        decimals = read_digits(&text, number);
    }
    if (digits + decimals == 0 || digits + decimals > MAX_DIGITS)
        return false;

    wide exponent = 0;
    if (*text == 'e' || *text == 'E') {
        text += text[1] == '+' ? 2 : 1;
        if (read_digits(&text, &exponent) == 0 || exponent > MAX_EXPONENT)
            return false;
    }
    while (*text == ' ' || *text == '\t')
        text++;
    const weir_word *unit = find_word(units, text);
    if (!unit)
        return false;
    /* "1.5" is more likely a forgotten unit than a byte and a half. */
    bool must_be_whole = unit->value == 1;

    *number *= unit->value;
    int shift = (int)exponent - decimals;
    for (; shift < 0; shift++, *number /= 10) {
        if (must_be_whole && *number % 10 != 0)
            return false;
    }
    for (; shift > 0 && *number <= SIZE_MAX; shift--)
        *number *= 10;
    return true;
}

bool weir_value_parse(const weir_value_type *type, const char *text, size_t *value)
{
    const weir_word *word = find_word(type->words, text);
    if (word) {
        *value = word->value;
        return true;
    }
    wide number = 0;
    if (type->takes_share && parse_measure(text, share_units, &number) && number <= WEIR_WHOLE_SHARE) {
        *value = WEIR_SHARE + (size_t)number;
        return true;
    }
    bool parsed = (type->number == WEIR_NUMBER_COUNT && parse_count(text, &number)) ||
                  (type->number == WEIR_NUMBER_BYTES && parse_measure(text, size_units, &number)) ||
                  (type->number == WEIR_NUMBER_MILLISECONDS && parse_measure(text, time_units, &number));
    if (!parsed || number < type->least || number > type->most)
        return false;
    if (type->power_of_two && !weir_is_power_of_two((size_t)number))
        return false;
    *value = (size_t)number;
    return true;
}

static weir_size_text format_share(size_t value)
{
    weir_size_text out;
    unsigned millionths = (unsigned)(value - WEIR_SHARE);
    int length = snprintf(out.text, sizeof out.text - 1, "%u.%04u", millionths / 10000, millionths % 10000);
    while (out.text[length - 1] == '0')
        length--;
    length -= out.text[length - 1] == '.';
    out.text[length] = '%';
    out.text[length + 1] = '\0';
    return out;
}

weir_size_text weir_value_format(const weir_value_type *type, size_t value)
{
    weir_size_text out;
    const weir_word *word = type->words;
    while (word && word->word && word->value != value)
        word++;
    if (word && word->word) {
        snprintf(out.text, sizeof out.text, "%s", word->word);
    } else if (weir_is_share(value)) {
        out = format_share(value);
    } else if (type->number == WEIR_NUMBER_COUNT || value == 0) {
        snprintf(out.text, sizeof out.text, "%zu", value);
    } else {
        const weir_word *unit = type->number == WEIR_NUMBER_BYTES ? size_units : time_units;
        while (value % unit->value != 0)
            unit++;
        snprintf(out.text, sizeof out.text, "%zu%s", value / unit->value, unit->word);
    }
    return out;
}

weir_size_text weir_amount_describe(size_t value)
{
    return weir_is_share(value) ? format_share(value) : weir_describe_size(value);
}
