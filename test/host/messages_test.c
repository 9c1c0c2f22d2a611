/* Messages are cut between characters, wherever a precision or a buffer ends. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/output.h"
#include "lib/base/utf8.h"
#include "test/support/checks.h"

#define FACE "\xF0\x9F\x98\x80"

/* Four-byte characters after `shift` letters, so that over four shifts every limit falls inside one. */
static const char *faces(size_t shift, size_t count)
{
    static char text[8192];
    char *end = (char *)memset(text, 'a', shift) + shift;
    while (count-- > 0)
        end = stpcpy(end, FACE);
    return text;
}

static void assert_whole(const char *message)
{
    cr_assert(strstr(message, FACE), "%s", message);
    for (const char *at = message; *at; at += *at & 0x80 ? strlen(FACE) : 1)
        cr_assert(*at & 0x80 ? strncmp(at, FACE, strlen(FACE)) == 0 : *at != '?', "byte %td of %s", at - message,
                  message);
}

Test(messages, a_format_cuts_between_characters)
{
    char text[32];
    cr_assert_eq(weir_format(text, sizeof text, "%.2s|%d%%|%-4.*s|%.3s", "a\xC3\xA9", 5, 4, "a" FACE, "a\xC3\xA9z"),
                 10);
    cr_assert_str_eq(text, "a|5%|a|a\xC3\xA9");
    weir_format(text, 7, "%.1s%s", FACE, "ab" FACE);
    cr_assert_str_eq(text, "ab");
    cr_assert_eq(weir_format(text, 1, "%s", FACE), 0);
}

Test(messages, bytes_that_were_never_a_character_leave_a_mark)
{
    char text[32];
    weir_format(text, sizeof text, "'%.9s' %s", "caf\xE9", "\xA0\xC3\xA9\xE9");
    cr_assert_str_eq(text, "'caf?' ?\xC3\xA9?");
}

Test(messages, the_last_error_is_whole)
{
    uint64_t value;
    for (size_t shift = 0; shift < 4; shift++) {
        for (size_t count = 45; count <= 1215; count *= 3) {
            char name[8192];
            cr_assert_neq(weir_option_set("device.limit", faces(shift, count)), WEIR_OK);
            assert_whole(weir_last_error());
            cr_assert_neq(weir_init(faces(shift, count)), WEIR_OK);
            assert_whole(weir_last_error());
            snprintf(name, sizeof name, "arena.%.8000s.live_bytes", faces(shift, count));
            cr_assert_neq(weir_stat(name, &value), WEIR_OK);
            assert_whole(weir_last_error());
        }
    }
}

Test(messages, a_label_at_its_limit_is_whole)
{
    void *ptr;
    assert_ok(weir_init("device.limit=8MiB"));
    for (size_t shift = 0; shift < 4; shift++) {
        assert_ok(weir_label_push(faces(shift, 100)));
        take(MIB, WEIR_DEVICE);
        assert_ok(weir_label_pop());
    }
    assert_fails(weir_malloc(&ptr, 8 * MIB, WEIR_DEVICE), WEIR_ERR_NO_MEMORY, "largest owners");
    assert_whole(weir_last_error());
    cr_assert(!strstr(weir_last_error(), "\\x"), "%s", weir_last_error());
}

Test(messages, a_line_on_stderr_is_whole)
{
    static char lines[32 << 10];
    int file = memfd_create("stderr", 0);
    int saved = dup(STDERR_FILENO);
    dup2(file, STDERR_FILENO);
    for (size_t shift = 0; shift < 4; shift++)
        weir_say("%s", faces(shift, 2000));
    dup2(saved, STDERR_FILENO);
    cr_assert(pread(file, lines, sizeof lines - 1, 0) > 16000);
    assert_whole(lines);
}
