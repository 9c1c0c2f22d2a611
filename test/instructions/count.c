/* count.c: the calls whose instructions tools/test_instructions.sh counts, and the metadata that it weighs.
 *
 *   count paths TRACE     under callgrind: one dump for each fast path, named "NAME CALLS"
 *   count scale BYTES     under callgrind: one among 1,000 blocks of that size, and one among 1,000,000
 *   count metadata BYTES  not under callgrind: prints the host memory that each of 1,000,000 blocks takes */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/trace/workload.h"
#include "test/instructions/counting.h"

enum {
    WARMING_PASSES = 3,
    PAIRS = 5000,
    QUERIES = 6400,
    QUERIED_BLOCKS = 64,
    FEW_BLOCKS = 1000,
    MANY_BLOCKS = 1000000,
    REPLACED_AT_ONCE = 100,
    REPLACEMENTS = 5000
};

static char registered, unregistered, streamless; /* Their addresses name streams, or the lack of one. */
static void *blocks[MANY_BLOCKS];

static void start_weir(void)
{
    insist(weir_init("backend=host,emulate.capacity=32TiB"));
    insist(weir_stream_register(&registered));
}

static void play(const workload *work, void *stream)
{
    for (const workload_call *call = work->calls, *end = call + work->count; call < end; call++) {
        void **block = &blocks[call->slot];
        if (stream == &streamless)
            insist(call->frees ? weir_free(*block) : weir_malloc(block, call->bytes, WEIR_DEVICE));
        else
            insist(call->frees ? weir_free_async(*block, stream)
                               : weir_malloc_async(block, call->bytes, WEIR_DEVICE, stream));
    }
}

static void count_pass(const char *name, const workload *work, void *stream)
{
    start_counting();
    play(work, stream);
    stop_counting(name, work->count);
}

static void count_path(const char *name, workload work, void *stream)
{
    start_weir();
    for (int pass = 0; pass < WARMING_PASSES; pass++)
        play(&work, stream);
    count_pass(name, &work, stream);
    insist(weir_shutdown());
    workload_release(&work);
}

static void count_queries(void)
{
    weir_pointer_attributes attributes = {.struct_size = sizeof attributes};
    start_weir();
    for (size_t index = 0; index < QUERIED_BLOCKS; index++)
        insist(weir_malloc_async(&blocks[index], (size_t)256 << index % 16, WEIR_DEVICE, &registered));
    start_counting();
    for (size_t call = 0; call < QUERIES; call++)
        insist(weir_pointer_kind((char *)blocks[call % QUERIED_BLOCKS] + 129, &attributes.kind));
    stop_counting("pointer_kind", QUERIES);
    start_counting();
    for (size_t call = 0; call < QUERIES; call++)
        insist(weir_pointer_info((char *)blocks[call % QUERIED_BLOCKS] + 129, &attributes));
    stop_counting("pointer_info", QUERIES);
    insist(weir_shutdown());
}

static bool count_paths(const char *path)
{
    workload traced = {0};
    if (!trace_read_workload(path, &traced))
        return false;
    count_path("pair_small", workload_pairs(1 << 10, PAIRS), &registered);
    count_path("pair_large", workload_pairs(64 << 10, PAIRS), &registered);
    count_path("pair_default_stream", workload_pairs(64 << 10, PAIRS), NULL);
    count_path("pair_unregistered", workload_pairs(64 << 10, PAIRS), &unregistered);
    count_path("pair_streamless", workload_pairs(64 << 10, PAIRS), &streamless);
    count_path("churn", workload_churn(10000, 20000, 1), &registered);
    count_path("trace", traced, &registered);
    count_queries();
    return true;
}

static void fill(size_t count, size_t bytes)
{
    for (size_t slot = 0; slot < count; slot++)
        insist(weir_malloc_async(&blocks[slot], bytes, WEIR_DEVICE, &registered));
}

/* Replaces the even blocks in batches and with new sizes, so that no call just undoes an earlier one. */
static workload replace_some(uint32_t count, size_t bytes, unsigned short random[3])
{
    workload work = {0};
    for (uint32_t batch = 0; batch < REPLACEMENTS / REPLACED_AT_ONCE; batch++) {
        uint32_t first = (uint32_t)nrand48(random) % count;
        for (uint32_t call = 0; call < 2 * REPLACED_AT_ONCE; call++) {
            uint32_t slot = (uint32_t)((first + call % REPLACED_AT_ONCE * UINT64_C(7919)) % (count / 2) * 2);
            workload_add(&work, (workload_call){bytes + (size_t)nrand48(random) % bytes, slot,
                                                .frees = call < REPLACED_AT_ONCE});
        }
    }
    return work;
}

static void count_among(const char *name, uint32_t count, size_t bytes)
{
    unsigned short random[3] = {1, 2, 3};
    workload warming = replace_some(count, bytes, random);
    workload counted = replace_some(count, bytes, random);
    start_weir();
    fill(count, bytes);
    for (size_t slot = 1; slot < count; slot += 2)
        insist(weir_free_async(blocks[slot], &registered));
    play(&warming, &registered);
    count_pass(name, &counted, &registered);
    workload_release(&warming);
    workload_release(&counted);
}

static double resident_bytes(void)
{
    char line[256] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file)) {
        perror("/proc/self/statm");
        exit(1);
    }
    fclose(file);
    return strtod(strchr(line, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}

/* The blocks are never touched, so all that becomes resident is weir's own, whichever way weir came by it. */
static void weigh_metadata(size_t bytes)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    memset(blocks, 1, sizeof blocks);
    start_weir();
    double before = resident_bytes();
    fill(MANY_BLOCKS, bytes);
    printf("%.1f\n", (resident_bytes() - before) / MANY_BLOCKS);
}

int main(int count, char **words)
{
    const char *task = count == 3 ? words[1] : "";
    size_t bytes = count == 3 ? strtoul(words[2], NULL, 10) : 0;
    if (strcmp(task, "paths") == 0)
        return count_paths(words[2]) ? 0 : 1;
    if (strcmp(task, "scale") == 0 && bytes > 0) {
        count_among("few", FEW_BLOCKS, bytes);
        insist(weir_shutdown());
        count_among("many", MANY_BLOCKS, bytes);
    } else if (strcmp(task, "metadata") == 0 && bytes > 0) {
        weigh_metadata(bytes);
    } else {
        fputs("usage: count paths TRACE | count scale BYTES | count metadata BYTES\n", stderr);
        return 2;
    }
    return 0;
}
