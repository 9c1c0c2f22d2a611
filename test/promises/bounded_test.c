/* Held memory follows the live peak and the work in flight. It does not grow with the number of streams, threads,
 * branches or steps. */
#include "test/promises/scene.h"

static void *streams[16];

static void make_streams(stream_maker *new_stream, size_t count)
{
    for (size_t index = 0; index < count; index++)
        streams[index] = new_stream();
}

/* ---- Several streams ---- */

/* Four blocks at most are live or in flight, so a pool that never waits needs 128 MiB. The bound is twice that. */
static void produce_and_consume(stream_maker *new_stream, weir_kind kind, bool frees_on_stream, size_t steps)
{
    block queue[2] = {{0}};
    backlog behind = {0};
    block_kind = kind;
    start_device(80 * GIB, NULL);
    void *producer = new_stream(), *consumer = new_stream();
    for (size_t step = 1; step <= steps; step++) {
        block *slot = &queue[step % COUNT_OF(queue)];
        if (slot->ptr) {
            gpu_follow(consumer, producer);
            fall_behind(&behind, consumer);
            use_block(*slot, consumer);
            if (frees_on_stream)
                give_block(*slot, consumer);
            else
                give_block_without_stream(*slot);
        }
        *slot = take_block(any_between(MIB, 32 * MIB), producer);
        if (step % 500 == 0)
            gpu_synchronize();
    }
    assert_peak_held_within(256 * MIB);
    gpu_finish();
}

ON_PLAIN_AND_CREATED_STREAMS(bounded, a_producer_and_a_consumer_do_not_creep)
{
    produce_and_consume(new_stream, WEIR_DEVICE, true, 15000);
}

Test(bounded, a_producer_and_a_consumer_of_pinned_memory_do_not_creep)
{
    produce_and_consume(gpu_registered_stream, WEIR_PINNED, true, 2000);
}

Test(bounded, a_producer_and_a_consumer_that_calls_weir_free_do_not_creep)
{
    produce_and_consume(gpu_registered_stream, WEIR_DEVICE, false, 1000);
}

/* Three blocks at most are live or in flight. The bound is over five times that. */
static void use_each_stream_once(stream_maker *new_stream)
{
    backlog behind = {0};
    start_device(80 * GIB, NULL);
    for (size_t index = 0; index < 200; index++) {
        void *stream = new_stream();
        fall_behind(&behind, stream);
        give_block(take_block(8 * MIB, stream), stream);
    }
    assert_peak_held_within(128 * MIB);
    gpu_finish();
}

ON_PLAIN_AND_CREATED_STREAMS(bounded, streams_that_fall_silent_behind_a_kernel_keep_nothing)
{
    use_each_stream_once(new_stream);
}

Test(bounded, streams_that_fall_silent_behind_a_kernel_keep_nothing_on_registered_streams)
{
    use_each_stream_once(gpu_registered_stream);
}

static void run_job(size_t thread, size_t turn)
{
    static block temporaries[3000];
    void *stream = streams[thread];
    for (size_t index = 0; turn == 0 && index < 20; index++)
        take_block(4 * KIB, stream);
    for (size_t index = 0; index < COUNT_OF(temporaries); index++) {
        temporaries[index] = take_block(any_magnitude(4 * KIB, 32 * KIB), stream);
        if (index % 64 == 0)
            gpu_synchronize_stream(stream);
    }
    for (size_t index = 0; index < COUNT_OF(temporaries); index++)
        give_block(temporaries[index], stream);
    gpu_synchronize_stream(stream);
}

/* Each job ends synchronised, so one job's memory can serve all. */
ON_PLAIN_AND_CREATED_STREAMS(bounded, idle_threads_do_not_keep_their_peaks)
{
    start_device(80 * GIB, NULL);
    make_streams(new_stream, 16);
    take_turns(16, 2, run_job);
    assert_peak_held_within(peak_live_bytes() * 5 / 2);
    gpu_finish();
}

/* On one stream, the same requests need 1.1 times the live peak. */
ON_PLAIN_AND_CREATED_STREAMS(bounded, frees_on_other_streams_add_no_fragmentation)
{
    static struct {
        block memory;
        void *owner;
    } table[2000];
    start_device(80 * GIB, NULL);
    make_streams(new_stream, 2);
    for (size_t step = 0; step < 40000; step++) {
        size_t index = step < COUNT_OF(table) ? step : any_below(COUNT_OF(table));
        if (table[index].owner) {
            void *last_user = streams[any_below(2)];
            gpu_follow(last_user, table[index].owner);
            give_block(table[index].memory, last_user);
        }
        table[index].owner = streams[any_below(2)];
        table[index].memory = take_block(any_magnitude(64 * KIB, 4 * MIB), table[index].owner);
        if (step % 64 == 0)
            gpu_synchronize();
    }
    assert_peak_held_within(peak_live_bytes() * 13 / 10);
    gpu_finish();
}

enum {
    SOLVERS = 4,
    SOLVER_STEPS = 2000,
    PHASE_STEPS = 20,
    VECTORS = 24
};

static uint64_t allocations_halfway;

/* The solvers cycle through five sizes of problem, out of step with each other. */
static void run_solver_step(size_t thread, size_t turn)
{
    static block vectors[SOLVERS][VECTORS];
    static backlog behind[SOLVERS];
    void *stream = streams[thread];
    block *own = vectors[thread];
    size_t step = turn + thread * PHASE_STEPS / SOLVERS;
    size_t bytes = MIB << (step / PHASE_STEPS + thread) % 5;

    for (size_t index = 0; turn == 0 && index < 20; index++)
        take_block(any_magnitude(256 * KIB, 4 * MIB), stream);
    if (turn == 0 || step % PHASE_STEPS == 0) {
        for (size_t index = 0; turn > 0 && index < VECTORS; index++)
            give_block(own[index], stream);
        for (size_t index = 0; index < VECTORS; index++)
            own[index] = take_block(any_between(bytes / 2, bytes), stream);
    }
    for (size_t round = 0; round < 4; round++) {
        block *vector = &own[any_below(VECTORS)];
        give_block(*vector, stream);
        *vector = take_block(any_between(bytes / 2, bytes), stream);
    }
    fall_behind(&behind[thread], stream);
    if (turn % 50 == 0)
        gpu_synchronize_stream(stream);
    if (thread == 0 && turn == SOLVER_STEPS / 2)
        allocations_halfway = driver_allocations();
}

/* On one stream they need 1.25 times the live peak. Four streams may add what is pending. */
ON_PLAIN_AND_CREATED_STREAMS(bounded, solver_threads_share_memory_and_stop_growing)
{
    start_device(80 * GIB, NULL);
    make_streams(new_stream, SOLVERS);
    take_turns(SOLVERS, SOLVER_STEPS, run_solver_step);
    unsigned late = (unsigned)(driver_allocations() - allocations_halfway);
    assert_peak_held_within(peak_live_bytes() * 7 / 4);
    cr_assert_leq(late, 10, "%u driver allocations in the second half", late);
    gpu_finish();
}

/* ---- Captures. The graph's edges put each step after the last, so a step can reuse the last one's memory. ---- */

enum {
    CAPTURED_STEPS = 30
};

static void finish_capture_within(void *origin, size_t bound)
{
    end_capture_and_run(origin);
    assert_peak_held_within(bound);
    gpu_finish();
}

static void *start_capture(stream_maker *new_stream, size_t branches)
{
    start_device(80 * GIB, NULL);
    make_streams(new_stream, branches);
    void *origin = new_stream();
    gpu_begin_capture(origin);
    return origin;
}

ON_PLAIN_AND_CREATED_STREAMS(bounded, a_capture_reuses_a_temporary_after_a_wide_fork_and_join)
{
    void *origin = start_capture(new_stream, 16);
    for (size_t step = 0; step < CAPTURED_STEPS; step++) {
        block temporary = take_block(64 * MIB, origin);
        for (size_t index = 0; index < 16; index++) {
            gpu_follow(streams[index], origin);
            use_block((block){temporary.ptr + index * 4 * MIB, 4 * MIB}, streams[index]);
        }
        for (size_t index = 0; index < 16; index++)
            gpu_follow(origin, streams[index]);
        give_block(temporary, origin);
    }
    finish_capture_within(origin, 2 * peak_live_bytes());
}

ON_PLAIN_AND_CREATED_STREAMS(bounded, a_capture_reuses_what_its_branches_freed_after_the_join)
{
    void *origin = start_capture(new_stream, 2);
    for (size_t step = 0; step < CAPTURED_STEPS; step++) {
        block first = take_block(64 * MIB, origin), second = take_block(64 * MIB, origin);
        give_block(first, origin);
        give_block(second, origin);
        block inputs[] = {take_block(64 * MIB, origin), take_block(64 * MIB, origin)};
        for (size_t index = 0; index < COUNT_OF(inputs); index++) {
            gpu_follow(streams[index], origin);
            use_block(inputs[index], streams[index]);
            give_block(inputs[index], streams[index]);
        }
        for (size_t index = 0; index < COUNT_OF(inputs); index++)
            gpu_follow(origin, streams[index]);
    }
    finish_capture_within(origin, 2 * peak_live_bytes());
}

/* The branches may run at once, so each needs one block. The bound is twice that. */
ON_PLAIN_AND_CREATED_STREAMS(bounded, each_of_many_branches_reuses_its_own_temporary)
{
    void *branches[24];
    void *origin = start_capture(new_stream, 0);
    for (size_t index = 0; index < COUNT_OF(branches); index++) {
        branches[index] = new_stream();
        gpu_follow(branches[index], origin);
        for (size_t step = 0; step < 50; step++)
            give_block(take_block(16 * MIB, branches[index]), branches[index]);
    }
    for (size_t index = 0; index < COUNT_OF(branches); index++)
        gpu_follow(origin, branches[index]);
    finish_capture_within(origin, 2 * COUNT_OF(branches) * 16 * MIB);
}

ON_PLAIN_AND_CREATED_STREAMS(bounded, a_capture_reuses_a_temporary_whose_recorded_use_was_joined)
{
    void *origin = start_capture(new_stream, 1);
    for (size_t step = 0; step < CAPTURED_STEPS; step++) {
        block temporary = take_block(64 * MIB, origin);
        gpu_follow(streams[0], origin);
        use_block(temporary, streams[0]);
        assert_ok(weir_record_use(temporary.ptr, streams[0]));
        gpu_follow(origin, streams[0]);
        give_block(temporary, origin);
    }
    finish_capture_within(origin, 2 * peak_live_bytes());
}

Test(bounded, a_capture_reuses_a_temporary_after_thousands_of_kernels)
{
    start_device(80 * GIB, NULL);
    void *stream = gpu_stream();
    block state = take_block(MIB, stream);
    gpu_begin_capture(stream);
    for (size_t step = 0; step < 4; step++) {
        give_block(take_block(64 * MIB, stream), stream);
        for (size_t kernel = 0; kernel < 5000; kernel++)
            use_block(state, stream);
    }
    finish_capture_within(stream, 2 * peak_live_bytes());
}

Test(bounded, a_capture_reuses_small_blocks_for_other_sizes)
{
    static block temporaries[1024];
    void *stream = start_capture(gpu_stream, 0);
    for (size_t bytes = 16 * KIB; bytes <= 60 * KIB; bytes += bytes / 8) {
        for (size_t index = 0; index < 16 * MIB / bytes; index++)
            temporaries[index] = take_block(bytes, stream);
        for (size_t index = 0; index < 16 * MIB / bytes; index++)
            give_block(temporaries[index], stream);
    }
    finish_capture_within(stream, 3 * peak_live_bytes());
}

/* A graph keeps its addresses, but segments that at least double sum to less than four times the largest block. */
ON_PLAIN_AND_CREATED_STREAMS(bounded, a_capture_does_not_hold_the_sum_of_growing_temporaries)
{
    void *stream = start_capture(new_stream, 0);
    for (size_t bytes = 4 * MIB; bytes <= 256 * MIB; bytes += 4 * MIB)
        give_block(take_block(bytes, stream), stream);
    finish_capture_within(stream, 4 * peak_live_bytes());
}

/* Only queued work keeps the graph, and a trim waits for that. */
ON_PLAIN_AND_CREATED_STREAMS(bounded, a_trim_gives_back_a_destroyed_graph_that_was_still_running)
{
    void *stream = start_capture(new_stream, 0);
    give_block(take_block(8 * GIB, stream), stream);
    gpu_graph *graph = gpu_end_capture_as_graph(stream);
    cr_assert_not_null(graph, "the capture was ruined");
    gpu_executable *executable = gpu_instantiate(graph);
    gpu_stall(stream);
    gpu_launch_executable(stream, executable);
    gpu_destroy_executable(executable);
    gpu_destroy_graph(graph);
    assert_ok(weir_trim());
    cr_assert_eq(held_bytes(), 0, "held %zu MiB with nothing live", held_bytes() / MIB);
    gpu_finish();
}

Test(bounded, short_lived_streams_that_free_older_blocks_in_captures_keep_little)
{
    start_device(80 * GIB, NULL);
    for (int count = 0; count < 100; count++) {
        void *stream = gpu_stream();
        block input = take_block(64 * MIB, stream);
        gpu_begin_capture(stream);
        use_block(input, stream);
        give_block(input, stream);
        gpu_destroy_executable(end_capture_and_run(stream));
        gpu_synchronize_stream(stream);
        gpu_destroy_stream(stream);
    }
    assert_peak_held_within(512 * MIB);
    gpu_finish();
}

static void hand_over(size_t thread, size_t turn)
{
    static block passed;
    (void)turn;
    if (thread == 0)
        passed = take_block(64 * MIB, streams[0]);
    else
        give_block_without_stream(passed);
}

Test(bounded, one_thread_that_allocates_and_another_that_calls_weir_free_do_not_creep)
{
    start_device(80 * GIB, NULL);
    make_streams(gpu_stream, 1);
    take_turns(2, 500, hand_over);
    assert_peak_held_within(512 * MIB);
    gpu_finish();
}
