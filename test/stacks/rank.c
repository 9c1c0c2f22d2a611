/* A rank of 100,000 calls from 4,096 stacks that are 25 frames deep, for scale.sh. usage: rank SEED */
#include <stdlib.h>

#include "weir/weir.h"

static void *blocks[2000];
static volatile unsigned turns;

static __attribute__((noinline)) void descend(unsigned path, unsigned depth, void **block) // NOLINT(misc-no-recursion)
{
    if (depth == 0) {
        weir_malloc_async(block, 256 + (size_t)random() % (1 << 20), WEIR_DEVICE, NULL);
    } else if (depth <= 12 && path >> (depth - 1) & 1) {
        descend(path, depth - 1, block);
        turns++;
    } else {
        descend(path, depth - 1, block);
    }
    turns--;
}

int main(int count, char **words)
{
    srandom(count > 1 ? (unsigned)strtoul(words[1], NULL, 10) : 0);
    for (unsigned step = 0; step < 51000; step++) {
        void **block = &blocks[step < 2000 ? step : random() % 2000];
        weir_free_async(*block, NULL);
        descend((unsigned)random(), 24, block);
    }
    return 0;
}
