/* program.c: a program to record and tune. It prints the device memory's held peak and its driver allocations. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weir/stream.h"

#define MUST WEIR_CHECK_OR_ABORT

enum {
    BLOCKS = 12,
    CALLS = 60,
    LARGEST = 4 << 20,
    ROUNDS = 3
};

static uint64_t peak;
static uint64_t driver_allocations;

/* NULL is the default arena. */
static void churn(weir_arena *arena, unsigned seed)
{
    void *blocks[BLOCKS] = {0};
    if (!arena)
        MUST(weir_arena_default(WEIR_DEVICE, 0, &arena));
    for (int call = 0; call < CALLS; call++) {
        void **block = &blocks[rand_r(&seed) % BLOCKS];
        MUST(weir_free(*block));
        MUST(weir_arena_malloc(arena, block, 1 + (size_t)rand_r(&seed) % LARGEST, 0));
    }
    for (int index = 0; index < BLOCKS; index++)
        MUST(weir_free(blocks[index]));
}

static void churn_in_new_arena(const char *conf, unsigned seed)
{
    weir_arena *arena;
    MUST(weir_arena_create("Step", WEIR_DEVICE, 0, conf, 0, NULL, &arena));
    churn(arena, seed);
    MUST(weir_arena_destroy(arena));
}

static void shut_down(void)
{
    uint64_t value;
    MUST(weir_stat("device.peak_held_bytes", &value));
    peak = value > peak ? value : peak;
    MUST(weir_stat("device.driver_allocations", &value));
    driver_allocations += value;
    MUST(weir_shutdown());
}

static void run_round(const char *mode, unsigned round)
{
    if (strcmp(mode, "recreate") == 0) {
        churn_in_new_arena(NULL, round);
        return;
    }
    if (strcmp(mode, "code") == 0)
        churn_in_new_arena(round == 1 ? "segment_step=64MiB" : NULL, round);
    if (strcmp(mode, "change") == 0 && round == 0) {
        void *block;
        MUST(weir_malloc(&block, LARGEST / 2, WEIR_DEVICE));
        MUST(weir_option_set("device.limit", "1GiB"));
    }
    churn(NULL, round);
    if (strcmp(mode, "change") == 0)
        MUST(weir_option_set("device.cache_limit", "0"));
    if (strcmp(mode, "forget") == 0)
        MUST(weir_device_forget(0));
    if (strcmp(mode, "restart") == 0) {
        shut_down();
        MUST(weir_init(round == ROUNDS - 1 ? "device.limit=2MiB,device.initial=0" : NULL));
    }
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    const char *conf = strcmp(mode, "change") == 0 ? "device.limit=4MiB,device.initial=0" : NULL;
    MUST(weir_init(strcmp(mode, "code") == 0 ? "device.initial=0" : conf));
    for (unsigned round = 0; round < ROUNDS; round++)
        run_round(mode, round);
    /* The driver starts, so that the last start's options are recorded. */
    MUST(weir_device_synchronize(0));
    shut_down();
    printf("%" PRIu64 " %" PRIu64 "\n", peak, driver_allocations);
    return 0;
}
