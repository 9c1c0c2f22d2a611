/* check.c: the function behind WEIR_CHECK. */
#include <stdio.h>
#include <stdlib.h>

#include "weir/stream.h"

weir_status weir_check(weir_status status, bool aborts, const char *expression, const char *function, const char *file,
                       int line)
{
    if (status == WEIR_OK)
        return status;
    fprintf(stderr, "%s:%d: in %s: %s gave %s: %s\n", file, line, function, expression, weir_status_name(status),
            weir_last_error());
    if (aborts)
        abort();
    return status;
}
