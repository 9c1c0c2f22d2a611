#include "bench/peers.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/library.h"
#include "bench/process.h"

#define ALL_MEMORY (WEIR_BENCH_DEVICE | WEIR_BENCH_PINNED | WEIR_BENCH_MANAGED)
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
    ATTACH_GLOBAL = 1
};

static const char *user_conf;
static size_t tight_limit;
static weir_kind kind;
static bool expects_to_run_out;

void peers_configure(const char *conf, size_t peak_live_bytes, bool may_run_out)
{
    expects_to_run_out = may_run_out;
    user_conf = conf;
    tight_limit = peak_live_bytes + peak_live_bytes / 100 * 3 + (32 << 20);
}

void peers_start_weir(const char *conf)
{
    require(library.init(conf));
    for (size_t index = 0; index < GPU_STREAMS; index++)
        require(library.stream_register(gpu_streams[index]));
}

static void choose_kind(const weir_bench_setup *setup)
{
    kind = setup->memory == WEIR_BENCH_DEVICE   ? WEIR_DEVICE
           : setup->memory == WEIR_BENCH_PINNED ? WEIR_PINNED
                                                : WEIR_MANAGED;
}

static void open_unregistered(const weir_bench_setup *setup)
{
    choose_kind(setup);
    require(library.init(user_conf));
}

static void open_with(const weir_bench_setup *setup, const char *options)
{
    char *conf;
    if (asprintf(&conf, "%s,%s", user_conf ? user_conf : "", options) < 0)
        process_fail("the host is out of memory");
    choose_kind(setup);
    peers_start_weir(conf);
    free(conf);
}

static void open_registered(const weir_bench_setup *setup)
{
    open_with(setup, "");
}

static void open_vmm(const weir_bench_setup *setup)
{
    open_with(setup, "device.growth=vmm");
}

static void open_limited(const weir_bench_setup *setup)
{
    char options[64];
    snprintf(options, sizeof options, "device.growth=vmm,device.limit=%zu", tight_limit);
    open_with(setup, options);
}

/* Unless running out is expected, weir's message says more than NULL does. */
static void *no_block(weir_status status)
{
    if (status != WEIR_ERR_NO_MEMORY || !expects_to_run_out)
        library_fail();
    return NULL;
}

static void *allocate_ordered(size_t bytes, void *stream)
{
    void *ptr;
    weir_status status = library.malloc_async(&ptr, bytes, kind, stream);
    return status == WEIR_OK ? ptr : no_block(status);
}

static void free_ordered(void *ptr, size_t bytes, void *stream)
{
    (void)bytes;
    require(library.free_async(ptr, stream));
}

static void *allocate_streamless(size_t bytes, void *stream)
{
    void *ptr;
    (void)stream;
    weir_status status = library.malloc(&ptr, bytes, kind);
    return status == WEIR_OK ? ptr : no_block(status);
}

static void free_streamless(void *ptr, size_t bytes, void *stream)
{
    (void)bytes, (void)stream;
    require(library.free(ptr));
}

static void close_weir(void)
{
    require(library.shutdown());
}

static void *allocate_plain(size_t bytes, void *stream)
{
    void *ptr;
    (void)stream;
    gpu_check(kind == WEIR_DEVICE   ? gpu_vendor.allocate(&ptr, bytes)
              : kind == WEIR_PINNED ? gpu_vendor.allocate_pinned(&ptr, bytes)
                                    : gpu_vendor.allocate_managed(&ptr, bytes, ATTACH_GLOBAL),
              "the plain allocation");
    return ptr;
}

static void free_plain(void *ptr, size_t bytes, void *stream)
{
    (void)bytes, (void)stream;
    gpu_check(kind == WEIR_PINNED ? gpu_vendor.free_pinned(ptr) : gpu_vendor.free(ptr), "the plain free");
}

static void *allocate_pooled(size_t bytes, void *stream)
{
    void *ptr;
    int result = gpu_vendor.allocate_async(&ptr, bytes, stream);
    if (result == GPU_OUT_OF_MEMORY)
        return NULL;
    gpu_check(result, gpu_vendor.pooled_name);
    return ptr;
}

static void free_pooled(void *ptr, size_t bytes, void *stream)
{
    (void)bytes;
    gpu_check(gpu_vendor.free_async(ptr, stream), "the stream-ordered free");
}

/* A trim of the vendor's pool would give back only what weir can without waiting. */
static void close_guest(void)
{
    require(library.trim());
}

static void *(*jemalloc_malloc)(size_t);
static void (*jemalloc_free)(void *);

/* weir does the loading, since it knows how to do that without disturbing the process. */
const char *peers_find_jemalloc(void)
{
    static char reason[1024];
    const char *name;
    require(library.init("host_allocator=jemalloc"));
    weir_status status = library.host_allocator_name(&name);
    snprintf(reason, sizeof reason, "%s", library.last_error());
    require(library.shutdown());
    if (status != WEIR_OK)
        return reason;
    void *handle = dlopen("libjemalloc.so.2", RTLD_NOW | RTLD_NOLOAD);
    if (!handle)
        return "WEIR_CONF chooses another host_allocator";
    library_find(handle, "malloc", &jemalloc_malloc);
    library_find(handle, "free", &jemalloc_free);
    return NULL;
}

static void open_jemalloc(const weir_bench_setup *setup)
{
    const char *obstacle = jemalloc_free ? NULL : peers_find_jemalloc();
    if (obstacle)
        setup->fail(obstacle);
}

static void *allocate_from_jemalloc(size_t bytes, void *stream)
{
    (void)stream;
    return jemalloc_malloc(bytes);
}

static void free_to_jemalloc(void *ptr, size_t bytes, void *stream)
{
    (void)bytes, (void)stream;
    jemalloc_free(ptr);
}

static void close_nothing(void)
{
}

#define WEIR_PEER(name, settings, memories, open, calls)                                                               \
    {                                                                                                                  \
        name, settings, memories, false, open, allocate_##calls, free_##calls, NULL, close_weir                        \
    }

enum {
    ON_DEFAULT_STREAM = 1,
    VMM = 4,
    LIMITED,
    GUEST,
    PLAIN,
    POOLED,
    JEMALLOC
};

/* The vendor's two take their names from the library that serves them. */
static const weir_bench_peer built_in[] = {
    WEIR_PEER("weir", "On registered streams", ALL_MEMORY, open_registered, ordered),
    [ON_DEFAULT_STREAM] = WEIR_PEER("weir_default", "On the default stream", ALL_MEMORY, open_unregistered, ordered),
    WEIR_PEER("weir_unregistered", "On streams that are not registered", ALL_MEMORY, open_unregistered, ordered),
    WEIR_PEER("weir_streamless", "weir_malloc and weir_free", ALL_MEMORY, open_unregistered, streamless),
    [VMM] =
        WEIR_PEER("weir_vmm", "On registered streams, with device.growth=vmm", WEIR_BENCH_DEVICE, open_vmm, ordered),
    [LIMITED] = WEIR_PEER("weir_vmm_limited", "The same, with a device.limit of 1.03 times the live peak plus 32 MiB",
                          WEIR_BENCH_DEVICE, open_limited, ordered),
    [GUEST] = {"weir_run", "The vendor's stream-ordered calls under weir run, in a program that does not link weir",
               WEIR_BENCH_DEVICE, true, choose_kind, allocate_pooled, free_pooled, NULL, close_guest},
    [PLAIN] = {"plain", "No pool, on shorter synthetic workloads; the host and managed forms for those kinds",
               ALL_MEMORY, true, choose_kind, allocate_plain, free_plain, NULL, close_nothing},
    [POOLED] = {"pooled", "The device's default pool, never releasing memory", WEIR_BENCH_DEVICE, true, choose_kind,
                allocate_pooled, free_pooled, NULL, gpu_trim_pool},
    [JEMALLOC] = {"jemalloc", "malloc and free of host memory", WEIR_BENCH_DEVICE, false, open_jemalloc,
                  allocate_from_jemalloc, free_to_jemalloc, NULL, close_nothing},
};

static void check_peer(const weir_bench_peer *calls, size_t index)
{
    size_t length = calls->name ? strlen(calls->name) : 0;
    if (length == 0 || length >= sizeof((peer){0}).name || strspn(calls->name, NAME_LETTERS) != length)
        process_fail("the name of its peer %zu is not 1 to 31 letters, digits and '_'", index);
    if (!calls->settings || !calls->open || !calls->allocate || !calls->free || !calls->close)
        process_fail("its peer %s lacks one of settings, open, allocate, free and close", calls->name);
    if (calls->memories == 0 || calls->memories > ALL_MEMORY)
        process_fail("its peer %s has %u as its memories", calls->name, calls->memories);
}

static const weir_bench_peers *load_plugin(const char *name)
{
    /* A name with no slash would otherwise be looked for among the system's libraries. */
    char path[PATH_MAX + 2];
    snprintf(path, sizeof path, "%s%s", strchr(name, '/') ? "" : "./", name);
    void *handle = dlopen(path, RTLD_NOW);
    if (!handle)
        process_fail("%s", dlerror());
    const weir_bench_peers *plugin = dlsym(handle, "weir_bench_plugin");
    if (!plugin)
        process_fail("it does not define weir_bench_plugin");
    if (plugin->version != WEIR_BENCH_VERSION)
        process_fail("it was built for version %u of the interface, and this is version %d; build it again",
                     plugin->version, WEIR_BENCH_VERSION);
    if (!plugin->peers || plugin->peer_count == 0 || plugin->peer_count > MOST_PEERS_FROM_ONE_SOURCE)
        process_fail("it must have 1 to %d peers", MOST_PEERS_FROM_ONE_SOURCE);
    for (size_t index = 0; index < plugin->peer_count; index++)
        check_peer(&plugin->peers[index], index);
    return plugin;
}

static peer *add_peer(peer_list *list, const weir_bench_peer table[], size_t index, const char *name)
{
    peer *added = &list->peers[list->count++];
    *added = (peer){.memories = table[index].memories,
                    .needs_gpu = table[index].needs_gpu,
                    .role = PEER_POOL,
                    .plugin = list->plugin,
                    .index = index};
    snprintf(added->name, sizeof added->name, "%s", name ? name : table[index].name);
    snprintf(added->settings, sizeof added->settings, "%s", table[index].settings);
    return added;
}

void peers_describe(peer_list *list)
{
    if (list->plugin) {
        const weir_bench_peers *plugin = load_plugin(list->plugin);
        for (size_t index = 0; index < plugin->peer_count; index++)
            add_peer(list, plugin->peers, index, NULL);
        return;
    }
    for (size_t index = 0; index < (gpu_is_present() ? PLAIN : GUEST); index++) {
        peer *added = add_peer(list, built_in, index, NULL);
        added->role = PEER_WEIR;
        added->on_default_stream = index == ON_DEFAULT_STREAM;
        added->uses_vmm = index == VMM || index == LIMITED;
        added->is_guest = index == GUEST;
        added->is_limited = index == LIMITED;
    }
    if (gpu_is_present()) {
        add_peer(list, built_in, PLAIN, gpu_vendor.plain_name)->role = PEER_UNPOOLED;
        add_peer(list, built_in, POOLED, gpu_vendor.pooled_name);
    }
    if (jemalloc_free)
        add_peer(list, built_in, JEMALLOC, NULL)->role = PEER_YARDSTICK;
}

const weir_bench_peer *peer_load(const peer *runner)
{
    return &(runner->plugin ? load_plugin(runner->plugin)->peers : built_in)[runner->index];
}
