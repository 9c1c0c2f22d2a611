/* page.h: writes the page, which is the files in page/ around the report's JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* A failure to write shows in ferror. */
void page_write(FILE *to, const json_t *report);

/* Made by page/embed.sh. */
extern const unsigned char page_before_data[];
extern const unsigned char page_after_data[];
