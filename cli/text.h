/* text.h: makes a file's text safe to show. */
#pragma once

#include <stddef.h>

/* Copies whole characters while they fit. Control characters become spaces, and bytes that are not UTF-8 become
 * question marks, so the text never grows. `to` may be `from`. */
void text_mend(char *to, size_t room, const char *from);

/* The same without spaces at the end, which a CSV's cell cannot keep. */
void text_mend_and_trim(char *to, size_t room, const char *from);
