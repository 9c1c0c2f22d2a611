#include "cli/trace/source.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "bench/support.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "lib/base/utf8.h"

enum {
    BUFFER_BYTES = 256 << 10,
    /* Small enough that it fits behind the longest line once it is UTF-8. */
    READ_BYTES = 96 << 10
};

__attribute__((format(printf, 3, 0))) static void say(const source *self, const char *place, const char *format,
                                                      va_list arguments)
{
    char message[512];
    weir_vformat(message, sizeof message, format, arguments);
    text_mend(message, sizeof message, message);
    command_say("%s%s: %s", self->path, place, message);
}

void source_note(const source *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(self, "", format, arguments);
    va_end(arguments);
}

bool source_fail(source *self, const char *format, ...)
{
    if (self->failed)
        return false;
    char place[40] = "";
    uint64_t offset = self->buffer_offset + (uint64_t)(self->at - self->buffer);
    if (self->line_number > 0)
        snprintf(place, sizeof place, ":%zu", self->line_number);
    else if (offset > 0)
        snprintf(place, sizeof place, ": byte %" PRIu64, offset);
    va_list arguments;
    va_start(arguments, format);
    say(self, place, format, arguments);
    va_end(arguments);
    self->failed = true;
    self->at = self->end;
    return false;
}

bool source_refuse(source *self, const char *message)
{
    if (!self->failed)
        source_note(self, "%s", message);
    self->failed = true;
    self->at = self->end;
    return false;
}

static size_t read_bytes(source *self, char *to, size_t room)
{
    int count = gzread(self->file, to, (unsigned)room);
    int error;
    gzerror(self->file, &error);
    if (error == Z_BUF_ERROR)
        self->cut_off = true;
    else if (error != Z_OK)
        source_fail(self, "cannot read the file: %s", error == Z_ERRNO ? strerror(errno) : "its gzip data is damaged");
    progress_show("reading the trace", self->file_bytes ? (double)gzoffset(self->file) / (double)self->file_bytes : -1);
    return count > 0 && !self->failed ? (size_t)count : 0;
}

static void convert_wide(source *self)
{
    char *from = self->wide;
    size_t room = (size_t)(self->buffer + BUFFER_BYTES - self->end);
    if (iconv(self->converter, &from, &self->wide_count, &self->end, &room) == (size_t)-1 && errno != EINVAL)
        source_fail(self, "the file starts as UTF-16 does, but is not UTF-16");
    memmove(self->wide, from, self->wide_count);
}

static bool read_more(source *self)
{
    size_t count = self->wide ? read_bytes(self, self->wide + self->wide_count, READ_BYTES - self->wide_count)
                              : read_bytes(self, self->end, READ_BYTES);
    if (self->wide) {
        self->wide_count += count;
        convert_wide(self);
    } else {
        self->end += count;
    }
    return count > 0;
}

bool source_fill(source *self, size_t count)
{
    size_t ready = (size_t)(self->end - self->at);
    if (ready >= count || self->failed)
        return !self->failed;
    self->buffer_offset += (uint64_t)(self->at - self->buffer);
    self->at = memmove(self->buffer, self->at, ready);
    self->end = self->at + ready;
    while (!self->failed && (size_t)(self->end - self->at) < count && read_more(self))
        continue;
    *self->end = '\0';
    return (size_t)(self->end - self->at) >= count;
}

char *source_line(source *self)
{
    if (source_peek(self) == SOURCE_END)
        return NULL;
    self->line_number++;
    size_t length = strcspn(self->at, "\r\n");
    /* The byte after the ending is wanted too, as it may be the LF of a CRLF. */
    if (self->at + length + 2 > self->end) {
        source_fill(self, SOURCE_MAX_LINE + 2);
        length = strcspn(self->at, "\r\n");
    }
    char *line = self->at;
    char *ending = line + length;
    if (length > SOURCE_MAX_LINE)
        source_fail(self, "the line is longer than %d bytes", SOURCE_MAX_LINE);
    else if (ending < self->end && *ending == '\0')
        source_fail(self, "the line holds a zero byte; the file is damaged, or is not a trace, or is UTF-16 with no "
                          "byte-order mark");
    if (self->failed)
        return NULL;
    self->line_is_open = ending == self->end;
    self->at = self->line_is_open ? ending : ending + (ending[0] == '\r' && ending[1] == '\n' ? 2 : 1);
    *ending = '\0';
    return self->line_is_open && self->cut_off ? NULL : line;
}

static void start_wide(source *self)
{
    self->converter = iconv_open("UTF-8", "UTF-16");
    if (self->converter == (iconv_t)-1) {
        source_fail(self, "this system cannot convert UTF-16; save the file as UTF-8");
        return;
    }
    self->wide_count = (size_t)(self->end - self->at);
    self->wide = memcpy(resize_array(NULL, READ_BYTES, 1), self->at, self->wide_count);
    self->end = self->at;
    convert_wide(self);
    *self->end = '\0';
}

bool source_open(source *self, const char *path)
{
    struct stat facts;
    *self = (source){.path = path, .buffer = resize_array(NULL, BUFFER_BYTES + 1, 1)};
    self->at = self->end = self->buffer;
    self->file = gzopen(path, "rbe");
    if (!self->file)
        return source_fail(self, "cannot open the file: %s", strerror(errno));
    gzbuffer(self->file, READ_BYTES / 2);
    if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode))
        self->file_bytes = (uint64_t)facts.st_size;
    source_fill(self, 3);
    if (strncmp(self->at, "\xEF\xBB\xBF", 3) == 0)
        self->at += 3;
    else if (strncmp(self->at, "\xFF\xFE", 2) == 0 || strncmp(self->at, "\xFE\xFF", 2) == 0)
        start_wide(self);
    return !self->failed;
}

void source_close(source *self)
{
    progress_finish();
    if (self->wide)
        iconv_close(self->converter);
    if (self->file)
        gzclose(self->file);
    free(self->wide);
    free(self->buffer);
}
