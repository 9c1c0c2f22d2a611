#include "cli/report/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support.h"
#include "cli/text.h"
#include "lib/base/utf8.h"

enum {
    MOST_LABEL_BYTES = 160
};

size_text precise_size(uint64_t bytes)
{
    size_text size = describe_size(bytes);
    uint64_t hundredths = (bytes * 100 + (1 << 29)) >> 30;
    if (strstr(size.text, "GiB"))
        snprintf(size.text, sizeof size.text, "%u.%02u GiB", (unsigned)(hundredths / 100),
                 (unsigned)(hundredths % 100));
    return size;
}

json_t *add_numbers(json_t *object, const named_number *numbers)
{
    for (; numbers->name; numbers++)
        json_object_set_new(object, numbers->name, number_value(numbers->value));
    return object;
}

json_t *text_value(const char *text, size_t most_bytes)
{
    size_t length = strlen(text);
    char *mended = resize_array(NULL, length + 1, 1);
    text_mend(mended, length + 1, text);
    json_t *value = length <= most_bytes
                        ? json_string(mended)
                        : json_sprintf("%.*s\u2026%s", (int)weir_utf8_whole_length(mended, most_bytes / 2), mended,
                                       mended + weir_utf8_whole_length(mended, length - most_bytes / 2));
    free(mended);
    return value;
}

json_t *label_value(const char *label)
{
    return label && *label ? text_value(label, MOST_LABEL_BYTES) : json_null();
}
