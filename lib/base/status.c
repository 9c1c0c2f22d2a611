#include "lib/base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/utf8.h"

enum {
    MESSAGE_CAPACITY = 2048
};

static _Thread_local char message[MESSAGE_CAPACITY];
_Thread_local uint64_t weir_metadata_failures;

void weir_set_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    weir_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
}

void weir_prefix_error(const char *format, ...)
{
    char prefix[MESSAGE_CAPACITY / 2];
    char cause[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    weir_vformat(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    memcpy(cause, message, sizeof cause);
    weir_set_error("%s: %s", prefix, cause);
}

const char *weir_last_error(void)
{
    return message;
}

const char *weir_status_name(weir_status status)
{
    static const char *const names[] = {
        "WEIR_OK",         "WEIR_ERR_INVALID", "WEIR_ERR_NO_MEMORY",   "WEIR_ERR_NOT_OWNED",
        "WEIR_ERR_CONFIG", "WEIR_ERR_BACKEND", "WEIR_ERR_UNSUPPORTED", "WEIR_ERR_STATE",
    };
    return (size_t)status < WEIR_COUNT(names) ? names[status] : "unknown status";
}

weir_size_text weir_describe_size(size_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    weir_size_text out = {"unlimited"};
    if (bytes == WEIR_UNLIMITED)
        return out;
    unsigned unit = weir_log2(bytes | 1) / 10;
    size_t whole = bytes >> (10 * unit);
    size_t rest = bytes - (whole << (10 * unit));
    if (rest == 0) {
        snprintf(out.text, sizeof out.text, "%zu %s", whole, units[unit]);
    } else {
        size_t hundredths = (rest >> (10 * (unit - 1))) * 100 / 1024;
        snprintf(out.text, sizeof out.text, "%u.%02u %s", (unsigned)whole, (unsigned)hundredths, units[unit]);
    }
    return out;
}

const char *weir_kind_name(weir_kind kind)
{
    static const char *const names[WEIR_KINDS] = {"host", "device", "managed", "pinned"};
    return names[kind];
}
