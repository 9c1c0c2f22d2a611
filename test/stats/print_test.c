/* weir_stats_print and the exit report. jansson, which is strict about UTF-8, reads the JSON. */
#include <jansson.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/escape.h"
#include "lib/runtime/exit_report.h"
#include "test/support/checks.h"
#include "weir/stats.h"

static char printed[1 << 16];

static void keep(const char *text, size_t bytes, void *calls)
{
    cr_assert(bytes == strlen(text) && bytes < sizeof printed && text[bytes - 1] == '\n');
    memcpy(printed, text, bytes + 1);
    ++*(int *)calls;
}

static const char *print(unsigned flags)
{
    int calls = 0;
    assert_ok(weir_stats_print(flags, keep, &calls));
    cr_assert_eq(calls, 1);
    return printed;
}

static json_t *print_json(void)
{
    json_error_t error;
    json_t *root = json_loads(print(WEIR_STATS_JSON), JSON_REJECT_DUPLICATES, &error);
    cr_assert(root, "%s in %s", error.text, printed);
    cr_assert_eq(strchr(printed, '\n')[1], '\0');
    return root;
}

static void assert_json(const json_t *value, const char *expected)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    cr_assert_str_eq(text, expected, "got %s", text);
    free(text);
}

static uint64_t number_in(const json_t *object, const char *key)
{
    cr_assert(json_is_integer(json_object_get(object, key)), "%s", key);
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void run_example(void)
{
    weir_arena *halo;
    void *ptr;
    assert_ok(weir_arena_create("halo", WEIR_DEVICE, 0, NULL, 0, NULL, &halo));
    assert_ok(weir_label_push("solve"));
    take(5000000, WEIR_DEVICE);
    assert_ok(weir_label_push("exchange"));
    assert_ok(weir_arena_malloc(halo, &ptr, 80000, 0));
    assert_ok(weir_free(take(3000000, WEIR_PINNED)));
    assert_ok(weir_label_pop());
    assert_ok(weir_label_pop());
    assert_ok(weir_label_push("solve/exchange"));
    assert_ok(weir_arena_malloc(halo, &ptr, 80000, 0));
    assert_ok(weir_label_pop());
    take(1000, WEIR_DEVICE);
    assert_ok(weir_free_async(take_on(16 * MIB, WEIR_DEVICE, NULL), NULL));
}

Test(print, the_manual_shows_the_table)
{
    static char manual[1 << 16];
    FILE *file = fopen("docs/statistics.md", "r");
    cr_assert(file && fread(manual, 1, sizeof manual - 1, file) > 0);
    fclose(file);
    run_example();
    char expected[sizeof printed + 16];
    snprintf(expected, sizeof expected, "%s```", strstr(print(0), ", in bytes\n"));
    cr_assert(strstr(manual, expected), "the manual lacks\n%s", printed);
}

static void assert_figures(json_t *object, const char *prefix)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        char name[128];
        snprintf(name, sizeof name, "%s.%s", prefix, key);
        if (json_is_integer(value) && strcmp(key, "device") != 0)
            assert_stat(name, number_in(object, key));
    }
}

Test(print, json_agrees_with_weir_stat)
{
    weir_arena *gone;
    void *ptr;
    run_example();
    assert_ok(weir_arena_create("gone", WEIR_MANAGED, 1, NULL, 0, NULL, &gone));
    assert_ok(weir_arena_malloc(gone, &ptr, 1, 0));
    assert_ok(weir_free(ptr));
    assert_ok(weir_arena_destroy(gone));
    assert_ok(weir_device_set(1));
    take(7, WEIR_DEVICE);
    take(7, WEIR_HOST);

    json_t *root = print_json();
    cr_assert(number_in(root, "pid") == (uint64_t)getpid() && json_is_true(json_object_get(root, "exact")));
    const char *const kinds[] = {"host", "device", "managed", "pinned"};
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        json_t *total = json_object_get(json_object_get(root, "kinds"), kinds[index]);
        cr_assert_gt(number_in(total, "peak_held_bytes"), 0);
        assert_figures(total, kinds[index]);
    }
    json_t *arenas = json_object_get(root, "arenas");
    cr_assert_eq(json_array_size(arenas), 5);
    assert_figures(json_array_get(arenas, 0), "host");
    assert_figures(json_array_get(arenas, 2), "arena.halo");
    assert_figures(json_array_get(arenas, 3), "device.1");
    cr_assert(strstr(printed, "[{\"name\":null,\"kind\":\"host\",\"device\":null,\"live_bytes\":7,"));
    cr_assert(strstr(printed, "{\"name\":\"halo\",\"kind\":\"device\",\"device\":0,\"live_bytes\":160000,"));
    assert_json(json_object_get(root, "labels"),
                "[{\"label\":\"solve\",\"kind\":\"device\",\"live_bytes\":5000000,\"live_blocks\":1},"
                "{\"label\":\"solve/exchange\",\"kind\":\"device\",\"live_bytes\":160000,\"live_blocks\":2},"
                "{\"label\":null,\"kind\":\"device\",\"live_bytes\":1007,\"live_blocks\":2},"
                "{\"label\":null,\"kind\":\"host\",\"live_bytes\":7,\"live_blocks\":1}]");
    json_decref(root);
}

Test(print, starts_nothing_and_shows_nothing_after_a_shutdown)
{
    for (int round = 0; round < 2; round++) {
        json_t *root = print_json();
        assert_json(json_object_get(root, "arenas"), "[]");
        assert_json(json_object_get(root, "labels"), "[]");
        cr_assert_eq(number_in(json_object_get(json_object_get(root, "kinds"), "device"), "peak_held_bytes"), 0);
        json_decref(root);
        cr_assert(strstr(print(0), "No block is live."));
        /* Options are fixed once weir has started. */
        assert_ok(weir_option_set("nonblocking", "true"));
        run_example();
        cr_assert(strstr(print(WEIR_STATS_JSON), "\"exact\":true"));
        assert_ok(weir_shutdown());
    }
    assert_fails(weir_stats_print(2, keep, NULL), WEIR_ERR_INVALID, "unknown flags");
}

static const char *escaped(void (*write_text)(const char *, FILE *), const char *text)
{
    FILE *out = fmemopen(printed, sizeof printed, "w");
    write_text(text, out);
    fclose(out);
    return printed;
}

Test(print, any_bytes_are_escaped)
{
    static const char *const cases[][3] = {
        {"\xc3\xa9\xe2\x98\x83\xf0\x9f\x90\x9f %s", "\xc3\xa9\xe2\x98\x83\xf0\x9f\x90\x9f %s",
         "\"\xc3\xa9\xe2\x98\x83\xf0\x9f\x90\x9f %s\""},
        {"\"\\", "\"\\\\", "\"\\\"\\\\\""},
        {"\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f", "\"\\u001b[2J\\u000a\\u007f\""},
        {"\xc2\x9b\xe2\x80\xa8", "\\xc2\\x9b\\xe2\\x80\\xa8", "\"\\u009b\\u2028\""},
        {"\xc0\xaf", "\\xc0\\xaf", "\"\\ufffd\\ufffd\""},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80", "\"\\ufffd\\ufffd\\ufffd\""},
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\""},
        {"\xffz\xe2\x98", "\\xffz\\xe2\\x98", "\"\\ufffdz\\ufffd\\ufffd\""},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        cr_assert_str_eq(escaped(weir_write_escaped, cases[index][0]), cases[index][1]);
        cr_assert_str_eq(escaped(weir_write_json_string, cases[index][0]), cases[index][2]);
        assert_ok(weir_label_push(cases[index][0]));
        take(1, WEIR_HOST);
        assert_ok(weir_label_pop());
    }
    json_decref(print_json());
    cr_assert(!strpbrk(print(0), "\x1b\x7f\x9b\xff"));
}

static void use_weir(const char *text, size_t bytes, void *arena)
{
    cr_assert(bytes > 0 && strstr(text, "halo"));
    assert_ok(weir_arena_destroy(arena));
    cr_assert(!strstr(print(0), "halo"));
}

Test(print, the_writer_may_call_weir)
{
    weir_arena *arena;
    void *ptr;
    assert_ok(weir_arena_create("halo", WEIR_DEVICE, 0, NULL, 0, NULL, &arena));
    assert_ok(weir_arena_malloc(arena, &ptr, 1, 0));
    assert_ok(weir_free(ptr));
    assert_ok(weir_stats_print(0, use_weir, arena));
}

/* Each write to this sort of socket is one message. */
static void assert_one_write(int socket, const char *expected)
{
    static char message[sizeof printed];
    ssize_t bytes = recv(socket, message, sizeof message, MSG_DONTWAIT);
    cr_assert(bytes == (ssize_t)strlen(expected) && memcmp(message, expected, (size_t)bytes) == 0);
}

Test(print, a_file_gets_one_write_and_none_from_a_forked_child)
{
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    run_example();
    pid_t child = fork();
    if (child == 0) {
        weir_exit_report(false, ends[0]);
        _exit(weir_stats_print(0, NULL, NULL) != WEIR_ERR_STATE);
    }
    int outcome;
    cr_assert(waitpid(child, &outcome, 0) == child && outcome == 0);
    weir_exit_report(true, ends[0]);
    assert_one_write(ends[1], print(WEIR_STATS_JSON));

    int error = dup(STDERR_FILENO);
    dup2(ends[0], STDERR_FILENO);
    weir_status open_status = weir_stats_print(0, NULL, NULL);
    close(STDERR_FILENO);
    weir_status closed_status = weir_stats_print(0, NULL, NULL);
    dup2(error, STDERR_FILENO);
    assert_fails(closed_status, WEIR_ERR_STATE, "standard error");
    assert_ok(open_status);
    assert_one_write(ends[1], print(0));
}

static atomic_bool stopping;

static void *churn(void *unused)
{
    for (uint64_t seed = 1; !atomic_load(&stopping);) {
        weir_arena *arena;
        void *ptr;
        assert_ok(weir_label_push("churn"));
        assert_ok(weir_arena_create("brief", WEIR_DEVICE, 0, NULL, 0, NULL, &arena));
        assert_ok(weir_arena_malloc(arena, &ptr, random_size(&seed, 4, 23), 0));
        assert_ok(weir_free(take(random_size(&seed, 4, 23), WEIR_DEVICE)));
        assert_ok(weir_free(ptr));
        assert_ok(weir_arena_destroy(arena));
        assert_ok(weir_label_pop());
    }
    return unused;
}

Test(print, beside_other_threads_it_adds_up_or_says_that_it_does_not)
{
    run_example();
    pthread_t thread = start_thread(churn, NULL);
    for (int round = 0; round < 200; round++) {
        json_t *root = print_json();
        json_t *total = json_object_get(json_object_get(root, "kinds"), "device");
        uint64_t sum = number_in(total, "live_bytes") + number_in(total, "rounding_bytes") +
                       number_in(total, "cached_bytes") + number_in(total, "pending_bytes") +
                       number_in(total, "fragmented_bytes");
        cr_assert(sum == number_in(total, "held_bytes") || json_is_false(json_object_get(root, "exact")));
        json_decref(root);
    }
    atomic_store(&stopping, true);
    pthread_join(thread, NULL);
    cr_assert(strstr(print(WEIR_STATS_JSON), "\"exact\":true"));
}
