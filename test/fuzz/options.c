/* options.c: a refusal has a message, and what is accepted can be printed and read back. */
#include <string.h>

#include "lib/base/status.h"
#include "lib/config/conflicts.h"
#include "lib/config/sources.h"
#include "test/fuzz/targets.h"

static void check_setting(const weir_setting *setting)
{
    weir_key key;
    fuzz_require(weir_key_parse(weir_key_format(&setting->key).text, &key) == WEIR_OK &&
                     weir_key_equals(&key, &setting->key),
                 "an option's name does not read back");
    if (key.option->names_file)
        return;
    weir_settings again = {0};
    weir_status status =
        weir_settings_add(&again, &key, weir_value_format(key.option->type, setting->value).text, WEIR_FROM_PROGRAM, 0);
    fuzz_require(status == WEIR_OK && again.entries[0].value == setting->value, "an option's value does not read back");
    weir_settings_release(&again);
}

static bool finish(weir_settings *settings, weir_status status)
{
    weir_config config;
    for (size_t index = 0; status == WEIR_OK && index < settings->count; index++)
        check_setting(&settings->entries[index]);
    if (status == WEIR_OK) {
        weir_settings_for_process(settings, &config);
        status = weir_review_all((weir_review){.settings = settings, .file = "input"});
    }
    fuzz_require(status == WEIR_OK || *weir_last_error(), "a refusal has no message");
    weir_settings_release(settings);
    weir_set_error("%s", "");
    return status == WEIR_OK;
}

bool fuzz_option_string(const char *text)
{
    weir_settings settings = {0};
    bool suits_arena = finish(&settings, weir_settings_read_string(&settings, text, WEIR_FROM_CREATION, "scratch"));
    return finish(&settings, weir_settings_read_string(&settings, text, WEIR_FROM_PROGRAM, NULL)) || suits_arena;
}

bool fuzz_option_file(const char *path)
{
    weir_settings settings = {0};
    return finish(&settings, weir_settings_read_file(&settings, path));
}
