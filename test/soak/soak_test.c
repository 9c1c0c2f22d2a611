/* Seeded threads use blocks and buffers of every kind, on streams that lag at random, in round after round.
 *
 * A round's seed chooses its options, its number of threads and all their choices, and is printed before it starts.
 * WEIR_TEST_SEED is the first seed, and WEIR_TEST_STEPS the operations of each thread in a round. The soak makes one
 * round for each plan, or else goes on for WEIR_SOAK_OPERATIONS or WEIR_SOAK_SECONDS. The stand-in has two
 * devices, or WEIR_SOAK_DEVICES. */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "test/fake/fake.h"
#include "test/soak/soak.h"
#include "test/support/gpu_vendor.h"

enum {
    THREADS = 4,
    STEPS = 1000,
    TOUCHED_ON_STAND_IN = 512
};

#define IMPATIENT "device.pending_limit=0,pinned.pending_limit=0,managed.pending_limit=0,"
#define TIGHT "pinned.limit=12MiB,managed.limit=4MiB,device.spill=on,"

static const soak_plan plans[] = {
    {.conf = "", .crowded = true, .captures = true, .bounded = true},
    {.conf = "", .loyal = true},
    {.conf = IMPATIENT "device.segment_step=64KiB"},
    {.conf = TIGHT, .device_limit = 16 * MIB},
    {.conf = "device.initial=16MiB,managed.prefetch=on", .device_limit = 40 * MIB, .captures = true},
    {.conf = IMPATIENT, .device_limit = 96 * MIB, .loyal = true},
    {.conf = "device.cache_limit=4MiB,managed.pooling=off", .releases_when_idle = true},
    {.conf = "", .nonblocking = true, .captures = true},
    {.conf = "", .nonblocking = true, .device_limit = 64 * MIB},
    {.conf = "device.spill=on,device.headroom=2MiB", .capacity = 32 * MIB},
    {.conf = "", .maps_pages = true, .loyal = true, .captures = true},
    {.conf = IMPATIENT TIGHT, .maps_pages = true, .device_limit = 24 * MIB},
    {.conf = "", .maps_pages = true, .nonblocking = true, .capacity = 96 * MIB, .captures = true},
    {.conf = "device.cache_limit=8MiB", .maps_pages = true, .releases_when_idle = true},
    {.conf = "", .crowded = true, .capacity = 96 * MIB, .captures = true},
};

soak_round this_round;

/* All NULL on a real GPU. */
static struct {
    fake_machine *machine;
    size_t (*allocation_count)(void);
    size_t (*event_count)(void);
} stand_in;

/* The threads outlast the rounds, since the stand-in keeps a queue for each thread that there has ever been. */
static pthread_barrier_t barrier;
static pthread_rwlock_t turn = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static worker workers[THREADS];
static uint64_t steps[THREADS];

static void on_each_device(worker *self, void (*action)(worker *))
{
    for (int device = 0; device < this_round.devices; device++) {
        use_device(self, device);
        action(self);
    }
}

static void synchronize(worker *self)
{
    (void)self;
    gpu_synchronize();
}

static void set_device_limit(size_t bytes)
{
    char text[32];
    snprintf(text, sizeof text, "%zu", bytes);
    weir_status status = weir_option_set("device.limit", text);
    if (status != WEIR_OK)
        assert_fails(status, WEIR_ERR_STATE, "cannot be lowered");
}

static void disturb(worker *self)
{
    weir_arena *arena;
    size_t limit = this_round.plan->device_limit;
    use_device(self, any_device(self));
    /* A trim would hide what creeps up. */
    if (this_round.bounded || chance(self, 50)) {
        on_each_device(self, synchronize);
    } else if (limit && chance(self, 50)) {
        set_device_limit(chance(self, 60) ? limit : limit - random_below(&self->random, limit / 2));
    } else if (chance(self, 70)) {
        assert_ok(weir_arena_default((weir_kind)(WEIR_DEVICE + random_below(&self->random, 3)), self->device, &arena));
        assert_ok(weir_arena_trim(arena, random_below(&self->random, 32 * MIB), NULL));
    } else {
        assert_ok(weir_trim());
    }
}

static void take_turn(bool alone)
{
    if (this_round.captures)
        (alone ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&turn);
}

static void end_turn(void)
{
    if (this_round.captures)
        pthread_rwlock_unlock(&turn);
}

/* A wait for a whole device ruins a capture, so a disturbance runs alone. A launch does too on a real driver, where it
 * can make its stream lose the wait that the harness is adding in another thread. */
static void use_graph(worker *self)
{
    bool captures = !has_graph(self);
    take_turn(!captures && gpu_is_real());
    (captures ? capture_graph : step_graph)(self);
    end_turn();
}

static bool step(worker *self)
{
    uint64_t choice = random_below(&self->random, 1000);
    bool disturbs = choice < 6;
    bool counts = true;
    if (choice >= 985 && this_round.captures) {
        use_graph(self);
        return true;
    }
    take_turn(disturbs);
    if (disturbs)
        disturb(self);
    else if (choice < 30)
        replace_a_stream(self);
    else if (choice < 40)
        loop_on_own_stream(self);
    else if (choice >= 950 && this_round.plan->crowded)
        (chance(self, 60) ? use_short_lived_stream : use_many_small_blocks)(self);
    else
        counts = (choice < 120 ? step_buffer : step_block)(self);
    end_turn();
    return counts;
}

static void *work(void *argument)
{
    worker *self = argument;
    while (pthread_barrier_wait(&barrier), this_round.plan) {
        on_each_device(self, open_own_streams);
        while (self->operations < steps[self - workers])
            self->operations += step(self);
        while (has_graph(self))
            use_graph(self);
        on_each_device(self, close_own_streams);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void start_weir(const soak_plan *plan)
{
    if (stand_in.machine) {
        stand_in.machine->devices = (int)test_setting("WEIR_SOAK_DEVICES", MAX_DEVICES);
        stand_in.machine->capacity = plan->capacity ? plan->capacity : 16 * GIB;
        stand_in.machine->touched_bytes = TOUCHED_ON_STAND_IN;
    }
    gpu_start(plan->conf);
    assert_ok(weir_option_set("nonblocking", plan->nonblocking ? "true" : "false"));
    if (plan->maps_pages && gpu_memtype() == WEIR_MEMTYPE_CUDA)
        assert_ok(weir_option_set("device.growth", "vmm"));
    if (plan->releases_when_idle)
        assert_ok(weir_option_set("device.release_after", "1ms"));
    if (plan->device_limit)
        set_device_limit(plan->device_limit);
    /* A real device is never filled, since managed memory would then be asked for more than is free. */
    else if (plan->capacity && !stand_in.machine)
        set_device_limit(plan->capacity);
    this_round = (soak_round){.plan = plan, .touched_bytes = stand_in.machine ? TOUCHED_ON_STAND_IN : SIZE_MAX};
    this_round.captures = plan->captures && !gpu_lack_of(GPU_GRAPH_LIFETIME);
    this_round.bounded = plan->bounded && !gpu_lack_of(GPU_CALLBACKS);
    assert_ok(weir_device_count(&this_round.devices));
    this_round.devices = this_round.devices < MAX_DEVICES ? this_round.devices : MAX_DEVICES;
}

static void check_and_stop_weir(worker *self)
{
    on_each_device(self, synchronize); /* Callbacks may have blocks to free. */
    await_captured_blocks();
    finish_buffers(self);
    finish_blocks(self);
    check_bound();
    on_each_device(self, close_shared_streams);
    assert_ok(weir_trim());
    for (weir_kind kind = WEIR_DEVICE; kind <= WEIR_PINNED; kind++)
        assert_that(kind_stat(kind, "held_bytes") == 0 && kind_stat(kind, "live_blocks") == 0);
    assert_that(!this_round.plan->device_limit || stat_of("device.0.peak_held_bytes") <= this_round.plan->device_limit);
    gpu_finish();
    /* The harness has one allocation. */
    assert_that(!stand_in.machine || (stand_in.allocation_count() == 1 && stand_in.event_count() == 0));
}

static void run_round(uint64_t seed, worker *total)
{
    const soak_plan *plan = &plans[seed % COUNT_OF(plans)];
    size_t threads = THREADS - seed / COUNT_OF(plans) % THREADS;
    worker self = {.random = seed};
    fprintf(stderr, "WEIR_TEST_SEED=%" PRIu64 ", after %" PRIu64 " operations\n", seed, total->operations);
    start_weir(plan);
    on_each_device(&self, open_shared_streams);
    open_arenas();
    for (size_t index = 0; index < THREADS; index++) {
        workers[index] = (worker){.random = (seed * THREADS + index) * UINT64_C(0x9E3779B97F4A7C15), .device = -1};
        steps[index] = index < threads ? test_setting("WEIR_TEST_STEPS", STEPS) : 0;
    }
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    check_and_stop_weir(&self);
    for (const worker *each = workers; each < workers + THREADS; each++) {
        total->operations += each->operations;
        total->allocations += each->allocations;
        total->refusals += each->refusals;
    }
}

Test(soak, no_block_is_shared_reused_early_or_lost)
{
    uint64_t first_seed = test_setting("WEIR_TEST_SEED", 0);
    uint64_t operations = test_setting("WEIR_SOAK_OPERATIONS", 0);
    uint64_t seconds = test_setting("WEIR_SOAK_SECONDS", 0);
    uint64_t least_rounds = operations || seconds ? 1 : COUNT_OF(plans);
    time_t deadline = time(NULL) + (time_t)seconds;
    pthread_t threads[THREADS];
    worker total = {0};
    gpu_load(RTLD_DEFAULT, "fake_gpu", &stand_in.machine);
    gpu_load(RTLD_DEFAULT, "fake_allocation_count", &stand_in.allocation_count);
    gpu_load(RTLD_DEFAULT, "fake_event_count", &stand_in.event_count);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (size_t index = 0; index < THREADS; index++)
        threads[index] = start_thread(work, &workers[index]);
    for (uint64_t round = 0; round < least_rounds || total.operations < operations || time(NULL) < deadline; round++)
        run_round(first_seed + round, &total);
    this_round.plan = NULL;
    pthread_barrier_wait(&barrier);
    for (size_t index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    fprintf(stderr, "%" PRIu64 " operations, %" PRIu64 " blocks, %" PRIu64 " refusals\n", total.operations,
            total.allocations, total.refusals);
    cr_assert_gt(total.allocations, total.operations / 4);
    cr_assert(total.refusals > 0 || least_rounds == 1 || test_setting("WEIR_TEST_STEPS", STEPS) < 800,
              "no round ran out of memory");
}
