/* escape.h: writes arbitrary bytes as valid UTF-8 that cannot steer a terminal, break a line or reorder its text. */
#pragma once

#include <stdio.h>

/* For people. A byte that may not pass becomes \xNN, and a backslash is doubled. */
void weir_write_escaped(const char *text, FILE *out);

/* With its quotes. A byte that is not UTF-8 becomes U+FFFD, and all else is kept. */
void weir_write_json_string(const char *text, FILE *out);
