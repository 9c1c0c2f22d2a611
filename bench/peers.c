#include "bench/peers.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/gpu.h"

void require(weir_status status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "weir: %s\n", weir_last_error());
        exit(1);
    }
}

static void open_weir(const char *conf)
{
    require(weir_init(conf));
}

static void open_registered(const char *conf)
{
    open_weir(conf);
    for (size_t index = 0; index < GPU_STREAMS; index++)
        require(weir_stream_register(gpu_streams[index]));
}

static void *allocate_ordered(size_t bytes, void *stream)
{
    void *ptr;
    require(weir_malloc_async(&ptr, bytes, WEIR_DEVICE, stream));
    return ptr;
}

static void free_ordered(void *ptr, void *stream)
{
    require(weir_free_async(ptr, stream));
}

static void *allocate_streamless(size_t bytes, void *stream)
{
    void *ptr;
    (void)stream;
    require(weir_malloc(&ptr, bytes, WEIR_DEVICE));
    return ptr;
}

static void free_streamless(void *ptr, void *stream)
{
    (void)stream;
    require(weir_free(ptr));
}

uint64_t read_statistic(const char *name)
{
    uint64_t value;
    require(weir_stat(name, &value));
    return value;
}

static uint64_t count_segments_taken(void)
{
    return read_statistic("device.driver_allocations");
}

static size_t close_weir(void)
{
    size_t peak = read_statistic("device.peak_held_bytes");
    require(weir_shutdown());
    return peak;
}

static void open_vendor(const char *conf)
{
    (void)conf;
    gpu_reset_pool();
}

static void *allocate_plain(size_t bytes, void *stream)
{
    void *ptr;
    (void)stream;
    gpu_check(gpu_vendor.allocate(&ptr, bytes), gpu_vendor.plain_name);
    return ptr;
}

static void free_plain(void *ptr, void *stream)
{
    (void)stream;
    gpu_check(gpu_vendor.free(ptr), "the plain free");
}

static void *allocate_pooled(size_t bytes, void *stream)
{
    void *ptr;
    gpu_check(gpu_vendor.allocate_async(&ptr, bytes, stream), gpu_vendor.pooled_name);
    return ptr;
}

static void free_pooled(void *ptr, void *stream)
{
    gpu_check(gpu_vendor.free_async(ptr, stream), "the stream-ordered free");
}

static void *(*jemalloc_malloc)(size_t);
static void (*jemalloc_free)(void *);

/* weir does the loading, since it knows how to do that without disturbing the process. */
const char *peer_find_jemalloc(void)
{
    static char reason[1024];
    const char *name;
    require(weir_init("host_allocator=jemalloc"));
    weir_status status = weir_host_allocator_name(&name);
    snprintf(reason, sizeof reason, "%s", weir_last_error());
    require(weir_shutdown());
    void *library = status == WEIR_OK ? dlopen("libjemalloc.so.2", RTLD_NOW | RTLD_NOLOAD) : NULL;
    void *functions[] = {library ? dlsym(library, "malloc") : NULL, library ? dlsym(library, "free") : NULL};
    memcpy(&jemalloc_malloc, &functions[0], sizeof jemalloc_malloc);
    memcpy(&jemalloc_free, &functions[1], sizeof jemalloc_free);
    return status == WEIR_OK ? NULL : reason;
}

static void open_jemalloc(const char *conf)
{
    (void)conf;
}

static void *allocate_from_jemalloc(size_t bytes, void *stream)
{
    void *ptr = jemalloc_malloc(bytes);
    (void)stream;
    if (!ptr) {
        fprintf(stderr, "weir: jemalloc cannot allocate %zu bytes\n", bytes);
        exit(1);
    }
    return ptr;
}

static void free_to_jemalloc(void *ptr, void *stream)
{
    (void)stream;
    jemalloc_free(ptr);
}

static size_t close_jemalloc(void)
{
    return 0;
}

peer peer_get(peer_id id)
{
    const peer peers[PEER_COUNT] = {
        {"weir", open_registered, allocate_ordered, free_ordered, count_segments_taken, close_weir},
        {"weir unregistered", open_weir, allocate_ordered, free_ordered, count_segments_taken, close_weir},
        {"weir streamless", open_weir, allocate_streamless, free_streamless, count_segments_taken, close_weir},
        {jemalloc_malloc ? "jemalloc" : NULL, open_jemalloc, allocate_from_jemalloc, free_to_jemalloc, NULL,
         close_jemalloc},
        {gpu_vendor.plain_name, open_vendor, allocate_plain, free_plain, NULL, gpu_reset_pool},
        {gpu_vendor.pooled_name, open_vendor, allocate_pooled, free_pooled, NULL, gpu_reset_pool},
    };
    return peers[id];
}
