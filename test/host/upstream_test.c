/* What upstreams and watchers are promised when their functions fail, lie or run in several threads. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "test/support/checks.h"
#include "weir/segments.h"

enum {
    ITS_CODE = 77
};

/* The functions fail while their bit is set. */
enum {
    ALLOCATE = 1,
    RELEASE = 2,
    ADD = 4
};

static atomic_uint failing;
static atomic_size_t supplied;
static size_t misalignment;
static size_t stuck_bytes; /* A segment of this size cannot be released. */

static int allocate(void **ptr, size_t bytes, void *context)
{
    assert_that(context == &supplied);
    if (failing & ALLOCATE)
        return ITS_CODE;
    *ptr = (char *)aligned_alloc(256, bytes + 256) + misalignment;
    supplied += bytes;
    return 0;
}

static int release(void *ptr, size_t bytes, void *context)
{
    (void)context;
    if ((failing & RELEASE) || bytes == stuck_bytes)
        return ITS_CODE;
    free((char *)ptr - misalignment);
    supplied -= bytes;
    return 0;
}

/* Not atomic, since no two calls run at once. */
typedef struct {
    size_t bytes;
    size_t most_bytes;
} registry;

static int added(void *base, size_t bytes, void **token, void *context)
{
    registry *known = context;
    if ((failing & ADD) || (known->most_bytes && known->bytes + bytes > known->most_bytes))
        return ITS_CODE;
    known->bytes += bytes;
    *token = (void *)((uintptr_t)base ^ (uintptr_t)known);
    return 0;
}

static void removed(void *base, size_t bytes, void *token, void *context)
{
    registry *known = context;
    assert_that((uintptr_t)token == ((uintptr_t)base ^ (uintptr_t)known) && known->bytes >= bytes);
    known->bytes -= bytes;
}

static const weir_upstream functions = {.context = &supplied, .allocate = allocate, .release = release};

static weir_status create(weir_upstream upstream, const char *conf, weir_arena **arena)
{
    upstream.struct_size = sizeof upstream;
    return weir_arena_create_over("over", WEIR_HOST, 0, conf, 0, NULL, &upstream, arena);
}

static weir_arena *watched_by(registry *known)
{
    weir_arena *arena;
    assert_ok(create(functions, NULL, &arena));
    assert_ok(weir_arena_watch(arena, added, removed, known));
    return arena;
}

static void *take_from(weir_arena *arena, size_t bytes)
{
    void *ptr;
    assert_ok(weir_arena_malloc(arena, &ptr, bytes, 0));
    return ptr;
}

static void assert_token(const void *ptr, const registry *known)
{
    void *token;
    assert_ok(weir_pointer_token(ptr, known, &token));
    assert_that((uintptr_t)token == ((uintptr_t)info_of(ptr).base ^ (uintptr_t)known));
}

Test(upstream, no_mix_of_failures_loses_memory_or_a_registration)
{
    registry known = {0};
    weir_arena *arena = watched_by(&known);
    uint64_t state = 1;
    void *live[8] = {0};
    unsigned failures = 0;
    for (int step = 0; step < 1500; step++) {
        void **slot = &live[random_below(&state, COUNT_OF(live))];
        unsigned dice = (unsigned)random_below(&state, 64);
        failing = (dice % 8) & (dice / 8);
        assert_ok(weir_free(*slot));
        weir_status status = weir_arena_malloc(arena, slot, random_size(&state, 12, 23), 0);
        if (status == WEIR_OK) {
            assert_token(*slot, &known);
            status = step % 4 == 0 ? weir_trim() : WEIR_OK;
        }
        failures += status != WEIR_OK;
        assert_that(status == WEIR_OK || (failing && strstr(weir_last_error(), "returned 77")));
        assert_stat("arena.over.held_bytes", supplied);
    }
    failing = 0;
    for (size_t index = 0; index < COUNT_OF(live); index++)
        assert_ok(weir_free(live[index]));
    assert_ok(weir_arena_destroy(arena));
    cr_expect(failures > 50 && supplied == 0 && known.bytes == 0);
}

Test(upstream, each_failure_has_its_status_and_can_be_tried_again)
{
    registry known = {0};
    weir_arena *arena = watched_by(&known);
    void *ptr;
    failing = ALLOCATE;
    assert_fails(weir_arena_malloc(arena, &ptr, MIB, 0), WEIR_ERR_NO_MEMORY, "allocate function returned 77");
    failing = ADD;
    assert_fails(weir_arena_malloc(arena, &ptr, MIB, 0), WEIR_ERR_BACKEND, "watcher returned 77");
    cr_expect_eq(supplied, 0);
    failing = RELEASE;
    assert_ok(weir_free(take_from(arena, MIB)));
    assert_fails(weir_arena_destroy(arena), WEIR_ERR_BACKEND, "release function returned 77");
    failing = ALLOCATE;
    assert_token(take_from(arena, MIB), &known);
    assert_ok(weir_shutdown());
    cr_expect(supplied == 0 && known.bytes == 0);
}

Test(upstream, a_segment_that_cannot_go_back_keeps_no_other)
{
    registry known = {0};
    weir_arena *arena = watched_by(&known);
    void *ptr;
    stuck_bytes = 8 * MIB;
    for (size_t stuck = 1; stuck <= 2; stuck++) {
        void *blocks[] = {take_from(arena, 8 * MIB), take_from(arena, 4 * MIB)};
        failing = stuck == 2 ? ADD : 0; /* So the second cannot even become a segment. */
        if (failing)
            assert_fails(weir_arena_malloc(arena, &ptr, 8 * MIB, 0), WEIR_ERR_BACKEND, "returned 77");
        failing = 0;
        assert_ok(weir_free(blocks[0]));
        assert_ok(weir_free(blocks[1]));
        assert_fails(weir_trim(), WEIR_ERR_BACKEND, "release function returned 77");
        cr_expect_eq(supplied, stuck * 8 * MIB);
    }
    stuck_bytes = 0;
    assert_ok(weir_arena_trim(arena, 8 * MIB, NULL));
    cr_expect_eq(supplied, 8 * MIB);
    assert_ok(weir_shutdown());
}

Test(upstream, a_segment_that_cannot_go_back_fails_no_request_that_fits)
{
    weir_arena *arena;
    void *ptr;
    assert_ok(weir_init("host.limit=20MiB"));
    assert_ok(create(functions, NULL, &arena));
    stuck_bytes = 8 * MIB;
    for (int own = 0; own < 2; own++) {
        void *blocks[] = {take_from(arena, 8 * MIB), take_from(arena, 6 * MIB)};
        assert_ok(weir_free(blocks[0]));
        assert_ok(weir_free(blocks[1]));
        assert_ok(weir_free(own ? take_from(arena, 12 * MIB) : take(12 * MIB, WEIR_HOST)));
    }
    assert_fails(weir_malloc(&ptr, 14 * MIB, WEIR_HOST), WEIR_ERR_NO_MEMORY, "host.limit");
    stuck_bytes = 0;
    assert_ok(weir_shutdown());
}

static atomic_bool releasing;

/* Other segments come and go meanwhile, for long enough that the main thread is in its call. */
static void *churn_host(void *unused)
{
    for (int step = 0; step < 2000; step++) {
        weir_arena *other;
        assert_ok(weir_arena_find("other", &other));
        assert_ok(weir_free(take_from(other, 64 * KIB)));
    }
    return unused;
}

static int release_slowly(void *ptr, size_t bytes, void *context)
{
    releasing = true;
    run_in_thread(churn_host, NULL);
    return release(ptr, bytes, context);
}

static void *trim_all(void *unused)
{
    assert_ok(weir_trim());
    return unused;
}

Test(upstream, destroying_its_arena_waits_for_a_release_in_another_thread)
{
    weir_arena *arena;
    assert_ok(weir_arena_create("other", WEIR_HOST, 0, "pooling=off", 0, NULL, &arena));
    assert_ok(
        create((weir_upstream){.context = &supplied, .allocate = allocate, .release = release_slowly}, NULL, &arena));
    assert_ok(weir_free(take_from(arena, MIB)));
    pthread_t trimmer = start_thread(trim_all, NULL);
    while (!releasing)
        sched_yield();
    assert_ok(weir_arena_destroy(arena));
    cr_expect_eq(supplied, 0);
    pthread_join(trimmer, NULL);
}

Test(upstream, a_range_of_any_alignment_is_used_to_its_last_byte)
{
    char *memory = aligned_alloc(256, MIB + 512);
    weir_arena *arena;
    void *ptr;
    assert_ok(create((weir_upstream){.base = memory + 8, .bytes = MIB + 300}, NULL, &arena));
    ptr = take_from(arena, MIB);
    cr_expect_eq(ptr, memory + 256);
    assert_ok(weir_free(ptr));
    for (size_t count = 0; count < MIB / 256; count++)
        assert_that(overlap(take_from(arena, 256), 256, memory + 256, MIB));
    assert_fails(weir_arena_malloc(arena, &ptr, 1, 0), WEIR_ERR_NO_MEMORY, "a larger range");
    assert_ok(weir_shutdown());
    memset(memory, 0, MIB + 512);
    free(memory);
}

Test(upstream, the_smallest_range_serves_any_size_that_fits)
{
    static _Alignas(4096) char memory[132 * KIB];
    weir_arena *arena;
    assert_ok(create((weir_upstream){.base = memory + 256, .bytes = 128 * KIB}, NULL, &arena));
    for (size_t bytes = 256; bytes <= 128 * KIB; bytes += 256)
        assert_ok(weir_free(take_from(arena, bytes)));
    assert_ok(weir_shutdown());
}

Test(upstream, bad_upstreams_are_refused_and_leave_no_arena)
{
    static _Alignas(256) char memory[2 * MIB];
    weir_arena *arena;
    void *ptr;
    weir_upstream range = {.base = memory, .bytes = MIB};
    assert_ok(weir_init("host.limit=3MiB"));
    assert_fails(create((weir_upstream){0}, NULL, &arena), WEIR_ERR_INVALID, "either");
    assert_fails(create((weir_upstream){.allocate = allocate}, NULL, &arena), WEIR_ERR_INVALID, "either");
    assert_fails(create((weir_upstream){.release = release, .base = memory, .bytes = MIB}, NULL, &arena),
                 WEIR_ERR_INVALID, "either");
    assert_fails(create((weir_upstream){.base = memory + 1, .bytes = 128 * KIB}, NULL, &arena), WEIR_ERR_INVALID,
                 "128 KiB");
    assert_fails(create((weir_upstream){.base = memory, .bytes = SIZE_MAX}, NULL, &arena), WEIR_ERR_INVALID, "128 KiB");
    assert_fails(weir_arena_create_over("over", WEIR_HOST, 0, NULL, 0, NULL, &range, &arena), WEIR_ERR_INVALID,
                 "struct_size");
    assert_fails(create(range, "release=on", &arena), WEIR_ERR_CONFIG, "one fixed range");
    assert_fails(create((weir_upstream){.base = take(MIB, WEIR_HOST), .bytes = MIB}, NULL, &arena), WEIR_ERR_INVALID,
                 "overlap");
    assert_fails(create((weir_upstream){.base = memory, .bytes = 2 * MIB}, NULL, &arena), WEIR_ERR_NO_MEMORY,
                 "host.limit");

    misalignment = 16;
    assert_ok(create(functions, NULL, &arena));
    assert_fails(weir_arena_malloc(arena, &ptr, 64 * KIB, 0), WEIR_ERR_INVALID, "256-byte aligned");
    cr_expect_eq(supplied, 0);
    assert_ok(weir_shutdown());
}

Test(watchers, a_late_one_hears_of_every_segment_or_of_none)
{
    registry first = {0}, second = {.most_bytes = 10 * MIB};
    weir_arena *arena;
    void *token;
    assert_ok(weir_arena_default(WEIR_HOST, 0, &arena));
    char *blocks[] = {take(4 * MIB, WEIR_HOST), take(8 * MIB, WEIR_HOST)};
    assert_ok(weir_arena_watch(arena, added, removed, &first));
    assert_fails(weir_arena_watch(arena, added, removed, &first), WEIR_ERR_INVALID, "already");
    assert_fails(weir_arena_watch(arena, added, removed, &second), WEIR_ERR_BACKEND, "returned 77");
    cr_expect(first.bytes == 12 * MIB && second.bytes == 0);
    assert_fails(weir_pointer_token(blocks[0], &second, &token), WEIR_ERR_NOT_OWNED, "");
    assert_fails(weir_arena_unwatch(arena, &second), WEIR_ERR_INVALID, "no watcher");

    second.most_bytes = 12 * MIB;
    assert_ok(weir_arena_watch(arena, added, removed, &second));
    assert_fails(weir_malloc(&token, 4 * MIB, WEIR_HOST), WEIR_ERR_BACKEND, "returned 77");
    cr_expect_eq(first.bytes, 12 * MIB);
    assert_ok(weir_arena_unwatch(arena, &first));
    assert_token(blocks[1] + MIB, &second);
    cr_expect(first.bytes == 0 && second.bytes == 12 * MIB);
    assert_ok(weir_shutdown());
    cr_expect_eq(second.bytes, 0);
}

static int come_back(void *base, size_t bytes, void **token, void *context)
{
    void *ptr;
    (void)base, (void)bytes, (void)token;
    assert_fails(weir_malloc(&ptr, 64 * MIB, WEIR_HOST), WEIR_ERR_STATE, "cannot allocate from weir");
    assert_fails(weir_arena_unwatch(context, context), WEIR_ERR_STATE, "cannot change the watchers");
    return (int)weir_trim();
}

static void ignore(void *base, size_t bytes, void *token, void *context)
{
    (void)base, (void)bytes, (void)token, (void)context;
}

Test(watchers, one_that_comes_back_into_weir_does_not_hang)
{
    weir_arena *arena;
    assert_ok(weir_arena_default(WEIR_HOST, 0, &arena));
    assert_ok(weir_free(take(KIB, WEIR_HOST)));
    assert_ok(weir_arena_watch(arena, come_back, ignore, arena));
    take(8 * MIB, WEIR_HOST);
    assert_ok(weir_shutdown());
}

static registry constant;

static void *churn(void *arena)
{
    uint64_t state = (uintptr_t)&state;
    registry own = {0};
    for (int step = 0; step < 100; step++) {
        void *ptr = take_from(arena, random_size(&state, 16, 23));
        assert_ok(weir_arena_watch(arena, added, removed, &own));
        assert_token(ptr, &constant);
        assert_token(ptr, &own);
        assert_ok(weir_free(ptr));
        assert_ok(weir_trim());
        assert_ok(weir_arena_unwatch(arena, &own));
        assert_that(own.bytes == 0);
    }
    return NULL;
}

Test(watchers, they_come_and_go_while_other_threads_grow_and_trim)
{
    weir_arena *arena = watched_by(&constant);
    pthread_t threads[3];
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        threads[index] = start_thread(churn, arena);
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        pthread_join(threads[index], NULL);
    assert_ok(weir_arena_destroy(arena));
    cr_expect(supplied == 0 && constant.bytes == 0);
}
